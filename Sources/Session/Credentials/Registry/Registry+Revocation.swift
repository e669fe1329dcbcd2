import CardManagement
import Database
import FoundationEssentials
import Scripting
import Support

extension Registry {
  /// Adds to the credentials that this home's terminals refuse. Nothing is ever taken off that list.
  package func revoke(_ identifiers: [UUID]) throws {
    guard !identifiers.isEmpty else { return }
    try file().transaction {
      for identifier in identifiers {
        try file().run("INSERT OR IGNORE INTO revoked VALUES (?)", .text(identifier.text))
      }
    }
  }

  /// What scripts can ask of the registry.
  package var functions: [Function] {
    let summary = "Whether a batch has revoked the credential with this identifier"
    let revoked = Function("revoked", ["CREDENTIAL"], summary) { arguments in
      let identifier = try arguments[0].asText().lowercased()
      let found = try self.rows("SELECT 1 FROM revoked WHERE identifier = ?", .text(identifier))
      return .truth(!found.isEmpty)
    }
    return [revoked]
  }
}
