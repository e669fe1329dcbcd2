/// A next step that each front offers in its own way, such as naming another reader.
///
/// A module lists its remedies in an enum, with words that suit a program which uses the library. The
/// command line words each with its own options and commands.
package protocol Remedy: Sendable {
  /// One or more whole sentences, which name no option or command.
  var advice: String { get }
}
