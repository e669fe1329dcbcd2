import CardManagement
import ISO7816
import Scripting
import Support

/// A command that takes something off the card, and so cannot simply be run a second time.
struct Deletion {
  private static let commands: Set<String> = ["delete", "gp delete", "gp delete-keys"]
  private static let absenceStatuses: [UInt16] = [
    StatusWord.referencedDataNotFound.value, StatusWord.notFound.value,
  ]

  /// The command with its target, by which the ledger knows it.
  let text: String

  /// `nil` for any other command.
  init?(_ invocation: Invocation) {
    guard Self.commands.contains(invocation.signature.name) else { return nil }
    let options = ["id", "sd"].compactMap { name in invocation.options[name].map { "--\(name) \($0)" } }
    text = ([invocation.signature.name, invocation[0]] + options).joined(separator: " ")
  }

  /// Whether a deletion failed because the card does not have its target.
  static func isAbsence(_ error: SeshellError) -> Bool {
    error.code == .credentialDoesNotExist || error.statusWord.map(absenceStatuses.contains) == true
  }
}
