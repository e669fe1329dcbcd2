import Batch
import Database
import Scripting
import Support
import Workspace

/// The options that name a ledger and a batch in it.
struct LedgerChoice {
  static let ledger = Option.text(
    "ledger", "FILE|URL", "A ledger file or postgresql://…; also SESHELL_LEDGER. By default, the home's own"
  ).nonEmpty.completing(.paths)
  static let name = Option<String>(
    "name", "NAME", "The batch; by default its rows' file name", takes: "a printable value that is not empty"
  ) { text in (1...200).contains(text.count) && !text.hasControlCharacters ? text : nil }
  static let options: [any AnyOption] = [ledger, name]

  let name: String?
  private let location: String?

  init(_ invocation: Invocation) throws {
    name = try invocation[Self.name]
    location = try invocation[Self.ledger]
  }

  func open(in context: Context, creating: Bool = false) throws -> Ledger {
    if let location, PostgresURL(location) != nil, PostgresURL.holdsPassword(location) {
      context.output.notice(
        "Other users of this machine can see a password in --ledger. Put it in ~/.pgpass or PGPASSWORD.")
    }
    return try context.workspace.openLedger(at: location, creating: creating)
  }

  /// `nil` if there is none yet.
  func existing(in context: Context) throws -> Ledger? {
    do {
      return try open(in: context)
    } catch ErrorCode.storeNotFound {
      return nil
    }
  }
}
