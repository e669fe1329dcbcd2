import ISO7816
import Support

/// Keeps, or gives back, what made the host's commands what they were.
package protocol Recording: AnyObject, Sendable {
  var isReplaying: Bool { get }
  /// The revision of the host that makes, or made, the recording.
  var revision: HostRevision { get }
  /// One line of text. A recording stores what `live` returns; a replay returns that, and does not call `live`.
  func value(_ kind: String, isSecret: Bool, live: () throws -> String) throws -> String
  func randomBytes(_ count: Int, live: () throws -> Bytes) throws -> Bytes
  /// A failure as it is stored, and so as a replay shows it.
  func text(of error: any Error) -> String
  /// Ends a replay because the host has left the recorded path, and returns the error to throw.
  func differs(_ reason: String) -> SeshellError
}
