import CardManagement
import Credentials

extension Registry {
  /// Has this home's terminals refuse what the ledger has revoked, and returns how many credentials that is.
  @discardableResult
  package func takeRevocations(from ledger: Ledger) throws -> Int {
    let identifiers = try ledger.revokedCredentials()
    try revoke(identifiers)
    return identifiers.count
  }
}
