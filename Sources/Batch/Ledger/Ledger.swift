import Database
import FoundationEssentials
import Support
import Synchronization

/// Which row is on which card, in a file or in PostgreSQL. Threads, processes and machines may share it.
///
/// Every change is durable by the time its method returns.
package final class Ledger: Sendable {
  package struct Summary: Sendable {
    package let name: String
    package let rows: Int
    package let issued: Int
  }

  private static let format = Database.Format(
    name: "ledger", identifier: 0x5345_534C, durability: .logged,
    migrations: [
      """
      CREATE TABLE seshell_batches (
        name TEXT PRIMARY KEY, script TEXT NOT NULL, revision TEXT NOT NULL, total BIGINT NOT NULL,
        issued BIGINT NOT NULL);
      CREATE TABLE seshell_cards (
        batch TEXT NOT NULL, card TEXT NOT NULL, number BIGINT NOT NULL, state TEXT NOT NULL,
        attempt BIGINT NOT NULL, station TEXT NOT NULL, reader TEXT NOT NULL, time BIGINT NOT NULL,
        details TEXT NOT NULL, PRIMARY KEY (card, batch));
      CREATE UNIQUE INDEX seshell_one_card_a_row ON seshell_cards (batch, number) WHERE state <> 'revoked';
      CREATE INDEX seshell_cards_by_row ON seshell_cards (batch, number);
      CREATE INDEX seshell_cards_not_issued ON seshell_cards (batch, state) WHERE state <> 'issued';
      CREATE TABLE seshell_keys (
        batch TEXT NOT NULL, label TEXT NOT NULL, check_values TEXT NOT NULL, PRIMARY KEY (batch, label))
      """
    ])
  private static let pageSize = 500

  /// Where it is, without a password.
  package let description: String
  private let store: Mutex<any SQLStore>

  /// `location` is a path or a `postgresql://` URL. With `creating`, a missing file or tables are made.
  package init(at location: String, creating: Bool) throws {
    let isURL = Postgres.isURL(location)
    guard isURL || !location.contains("://") else {
      throw SeshellError(.invalidInput, "--ledger takes a file, or a URL that starts with postgresql://.")
    }
    guard isURL || creating || Files.exists(location) else { throw Self.format.missing(at: location) }
    description = isURL ? Postgres.description(of: location) : location
    store = Mutex(
      isURL
        ? try Postgres(url: location, format: Self.format, creating: creating)
        : try Database(path: location, format: Self.format)
    )
  }

  /// `nil` if there is none yet.
  package static func existing(at location: String) throws -> Ledger? {
    do { return try Ledger(at: location, creating: false) } catch ErrorCode.storeNotFound { return nil }
  }

  package func batches() throws -> [Summary] {
    try reading { store in
      try store.run("SELECT name, total, issued FROM seshell_batches ORDER BY name").map {
        guard (0...RowFile.rowLimit).contains(try $0.integer(1)),
          try (0...$0.integer(1)).contains($0.integer(2))
        else { throw $0.damaged }
        return try Summary(name: $0.text(0), rows: $0.integer(1), issued: $0.integer(2))
      }
    }
  }

  /// The batch with this name, or with `nil` the only one.
  package func batch(_ name: String?) throws -> Summary {
    let all = try batches()
    if let found = name == nil && all.count == 1 ? all[0] : all.first(where: { $0.name == name }) {
      return found
    }
    let names = all.map(\.name).joined(separator: ", ")
    throw SeshellError(
      .invalidInput,
      all.isEmpty
        ? "The ledger \(description) has no batch. Check --ledger and --home."
        : "\(name.map { "The ledger has no batch \($0)." } ?? "The ledger has several batches.") Choose one with --name: \(names)."
    )
  }

  /// What each batch has done with this card.
  package func entries(ofCard card: String) throws -> [LedgerEntry] {
    try reading { try $0.entries(where: "card = ?1 ORDER BY time", .text(card)) }
  }

  /// The entries that are unfinished or revoked. The `+ 0` keeps SQLite to the index of those.
  package func exceptions(in batch: String) throws -> [LedgerEntry] {
    try reading {
      try $0.entries(where: "batch = ?1 AND state <> 'issued' ORDER BY number + 0, time", .text(batch))
    }
  }

  /// Every entry of a batch, by row, with a row's revoked cards first.
  package func forEachEntry(in batch: String, _ body: (LedgerEntry) throws -> Void) throws {
    try Self.forEachEntry(in: batch, fetching: { query in try reading(query) }, body)
  }

  /// The credentials on every revoked card of every batch.
  package func revokedCredentials() throws -> [UUID] {
    try reading { try $0.entries(where: "state <> 'issued' AND state = 'revoked'") }.flatMap(
      \.details.credentials)
  }

  /// Revokes the card that `entry` names and frees its row, unless the entry has changed since it was read.
  package func revoke(_ entry: LedgerEntry, because reason: String, at time: Date) throws {
    try writing { store in
      guard var current = try store.current(entry), current.state == entry.state else {
        throw SeshellError(
          .conditionsNotSatisfied, "A station has just worked on row \(entry.number). See `batch status`.")
      }
      (current.state, current.time, current.details.message) = (.revoked, time, reason)
      try store.update(current)
      if entry.state == .issued { try store.countIssued(-1, in: entry.batch) }
    }
  }

  /// The entry of the card that the row is bound to.
  package func entry(ofRow number: Int, in batch: String) throws -> LedgerEntry? {
    try reading {
      try $0.entries(
        where: "batch = ?1 AND number = ?2 AND state <> 'revoked'", .text(batch), .integer(number)
      ).first
    }
  }

  func reading<Result: Sendable>(_ body: (any SQLStore) throws -> Result) throws -> Result {
    try store.withLock { try body($0) }
  }

  func writing<Result: Sendable>(_ body: (any SQLStore) throws -> Result) throws -> Result {
    try reading { store in try store.transaction { try body(store) } }
  }

  /// In pages, so that memory does not grow with the batch. Rows are bound in order, so the first gap is the end.
  static func forEachEntry(
    in batch: String, fetching: ((any SQLStore) throws -> [LedgerEntry]) throws -> [LedgerEntry],
    _ body: (LedgerEntry) throws -> Void
  ) throws {
    for start in stride(from: 0, to: RowFile.rowLimit, by: pageSize) {
      let page = try fetching {
        try $0.entries(
          where: "batch = ?1 AND number > ?2 AND number <= ?3 ORDER BY number, state <> 'revoked', time",
          .text(batch), .integer(start), .integer(start + pageSize))
      }
      if page.isEmpty { return }
      try page.forEach(body)
    }
  }
}

extension SQLStore {
  func entries(where condition: String, _ parameters: SQLValue...) throws -> [LedgerEntry] {
    try run("SELECT \(LedgerEntry.columns) FROM seshell_cards WHERE \(condition)", parameters).map(
      LedgerEntry.init)
  }

  /// The stored form of `entry`, unless another attempt has taken its place.
  func current(_ entry: LedgerEntry) throws -> LedgerEntry? {
    try entries(
      where: "card = ?1 AND batch = ?2 AND attempt = ?3", .text(entry.card), .text(entry.batch),
      .integer(entry.attempt)
    ).first
  }

  func update(_ entry: LedgerEntry) throws {
    try run(
      """
      UPDATE seshell_cards SET state = ?4, attempt = ?5, station = ?6, reader = ?7, time = ?8, details = ?9
      WHERE batch = ?1 AND card = ?2 AND number = ?3
      """, entry.parameters)
  }

  /// Kept beside the entries, because counting them for each card's progress line would slow a long batch down.
  func countIssued(_ change: Int, in batch: String) throws {
    try run("UPDATE seshell_batches SET issued = issued + ?1 WHERE name = ?2", .integer(change), .text(batch))
  }
}
