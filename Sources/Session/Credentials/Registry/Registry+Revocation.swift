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
    [
      Function("revoked", ["CREDENTIAL"], "Whether a batch has revoked the credential with this identifier") {
        let identifier = try $0[0].asText().lowercased()
        return .truth(
          try self.existing()?.run("SELECT 1 FROM revoked WHERE identifier = ?", .text(identifier)).first
            != nil)
      }
    ]
  }
}
