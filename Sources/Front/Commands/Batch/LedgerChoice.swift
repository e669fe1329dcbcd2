import Batch
import Database
import Scripting
import Support

/// The options that name a ledger and a batch in it.
struct LedgerChoice {
  static let ledgerOption = Signature.Option(
    "ledger", "FILE|URL", "A ledger file or postgresql://…; also SESHELL_LEDGER. By default, the home's own")
  static let options = [ledgerOption, .init("name", "NAME", "The batch; by default its rows' file name")]

  let name: String?
  private let location: String?

  init(_ invocation: Invocation) throws {
    name = invocation.options["name"]
    location = invocation.options["ledger"]
    guard location != "", name.map({ (1...200).contains($0.count) && !$0.hasControlCharacters }) != false
    else {
      throw invocation.signature.misuse("--ledger and --name each take a printable value that is not empty.")
    }
  }

  func location(in home: Home) -> String { location ?? Settings.environment("SESHELL_LEDGER") ?? home.ledger }

  func open(in workspace: Workspace, creating: Bool = false) throws -> Ledger {
    let place = location(in: workspace.home)
    if let location, PostgresURL(location) != nil, PostgresURL.holdsPassword(location) {
      Output.notice(
        "Other users of this machine can see a password in --ledger. Put it in ~/.pgpass or PGPASSWORD.")
    }
    return try Ledger(at: place, creating: creating, patience: workspace.ledgerPatience)
  }

  /// `nil` if there is none yet.
  func existing(in workspace: Workspace) throws -> Ledger? {
    do { return try open(in: workspace) } catch ErrorCode.storeNotFound { return nil }
  }
}

extension Workspace {
  var ledgerPatience: Postgres.Patience {
    Postgres.Patience(timeout: .seconds(user.settings.timeout), notice: Output.notice)
  }

  /// Has this home's terminals refuse what the ledger has revoked, and returns how many credentials that is.
  @discardableResult
  func takeRevocations(from ledger: Ledger) throws -> Int {
    let identifiers = try ledger.revokedCredentials()
    try registry.revoke(identifiers)
    return identifiers.count
  }
}
