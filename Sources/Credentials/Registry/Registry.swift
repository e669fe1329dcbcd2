import Database
import FoundationEssentials
import ISO7816
import Support

/// What this machine adds to what cards say: names, unfinished writes, which keys a card has, and history.
/// Reading never creates the file.
package final class Registry {
  package struct Event {
    package let time: Date
    package let name: String
    package let identifier: String
    package let action: String
  }

  private static let format = Database.Format(
    name: "registry", identifier: 0x5345_5352, durability: .full,
    migrations: [
      """
      CREATE TABLE credentials (
        identifier TEXT PRIMARY KEY, card TEXT NOT NULL, configuration TEXT NOT NULL, name TEXT NOT NULL,
        instances TEXT NOT NULL, load_files TEXT NOT NULL, unfinished TEXT, domain TEXT);
      CREATE INDEX credentials_by_card ON credentials (card);
      CREATE TABLE card_keys (
        card TEXT NOT NULL, domain TEXT NOT NULL, name TEXT NOT NULL, version INTEGER NOT NULL,
        pending INTEGER NOT NULL, replaces INTEGER, UNIQUE (card, domain, name, version, pending));
      CREATE TABLE key_uses (
        label TEXT NOT NULL, card TEXT NOT NULL, user TEXT NOT NULL, PRIMARY KEY (card, user, label));
      CREATE TABLE failures (
        card TEXT NOT NULL, application TEXT NOT NULL, count INTEGER NOT NULL, PRIMARY KEY (card, application));
      CREATE TABLE history (
        time INTEGER NOT NULL, card TEXT NOT NULL, identifier TEXT NOT NULL, name TEXT NOT NULL,
        action TEXT NOT NULL);
      CREATE INDEX history_by_card ON history (card);
      """,
      "CREATE TABLE revoked (identifier TEXT PRIMARY KEY) WITHOUT ROWID",
      """
      CREATE TABLE defaults (card TEXT PRIMARY KEY, identifier TEXT NOT NULL);
      CREATE TABLE assertions (
        number INTEGER PRIMARY KEY AUTOINCREMENT, start INTEGER NOT NULL, end INTEGER NOT NULL,
        released INTEGER NOT NULL);
      CREATE TABLE accounts (
        identifier TEXT PRIMARY KEY, account TEXT NOT NULL, suffix TEXT, device_suffix TEXT NOT NULL);
      """,
      """
      CREATE TABLE imports (
        card TEXT NOT NULL, load_file TEXT NOT NULL, packages TEXT NOT NULL, PRIMARY KEY (card, load_file));
      """,
    ])

  private let path: String
  private let now: () -> Date
  private let isInBatch: Bool
  private var database: Database?

  /// With `isInBatch`, inside `withLog`, only changes of keys wait for the disk: the ledger vouches for the rest.
  package init(path: String, now: @escaping () -> Date, isInBatch: Bool = false) {
    (self.path, self.now, self.isInBatch) = (path, now, isInBatch)
  }

  /// Runs `body` while the file has a write-ahead log, with which many workers can write to it quickly.
  package func withLog<Result>(_ body: () throws -> Result) throws -> Result {
    try file().useLog(true)
    // A log that stays, because another station still uses it, does no harm.
    defer { try? file().useLog(false) }
    // Only a connection that has read keeps the log from ending when another station is done.
    _ = try failures(card: "")
    return try body()
  }

  /// Runs `body` in a transaction that survives a power cut.
  func durably(_ body: () throws -> Void) throws {
    if isInBatch { try file().flushCommits(true) }
    defer { if isInBatch { try? file().flushCommits(false) } }
    try file().transaction(body)
  }

  func records(card: String) throws -> [CredentialRecord] {
    let sql = "SELECT \(CredentialRecord.columns) FROM credentials WHERE card = ? ORDER BY name"
    return try existing()?.run(sql, .text(card)).map(CredentialRecord.init) ?? []
  }

  /// Stores the record, and `action` in the history if there is one, in one commit.
  func save(_ record: CredentialRecord, action: String? = nil) throws {
    try file().transaction {
      try file().run(
        "INSERT OR REPLACE INTO credentials (\(CredentialRecord.columns)) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        .text(record.identifier.text), .text(record.card), .text(record.configuration.text),
        .text(record.name),
        .text(record.encodedInstances), .text(record.encodedLoadFiles),
        .optional(record.unfinished?.rawValue), .optional(record.domain?.description))
      if let action { try note(action, card: record.card, identifier: record.identifier, name: record.name) }
    }
  }

  func remove(_ record: CredentialRecord, action: String) throws {
    try file().transaction {
      try file().run("DELETE FROM credentials WHERE identifier = ?", .text(record.identifier.text))
      try forgetUses(by: record.identifier.text, card: record.card)
      try note(action, card: record.card, identifier: record.identifier, name: record.name)
    }
  }

  func note(_ action: String, card: String, identifier: UUID, name: String) throws {
    try file().run(
      "INSERT INTO history VALUES (?, ?, ?, ?, ?)", .integer(Int(now().timeIntervalSince1970)), .text(card),
      .text(identifier.text), .text(name), .text(action))
  }

  /// Whether maintenance has been run on the credential since it was provisioned.
  func wasMaintained(_ identifier: UUID, card: String) throws -> Bool {
    let sql = """
      SELECT action FROM history WHERE card = ? AND identifier = ? AND (action GLOB 'maintain*' OR action = 'provisioned')
      ORDER BY rowid DESC LIMIT 1
      """
    return try existing()?.run(sql, .text(card), .text(identifier.text)).first?.text(0).hasPrefix("maintain")
      ?? false
  }

  func history(card: String) throws -> [Event] {
    let sql = "SELECT time, name, identifier, action FROM history WHERE card = ? ORDER BY rowid"
    return try existing()?.run(sql, .text(card)).map {
      Event(
        time: Date(timeIntervalSince1970: Double(try $0.integer(0))), name: try $0.text(1),
        identifier: try $0.text(2), action: try $0.text(3))
    } ?? []
  }

  package func cardsWithUnfinishedWork() throws -> [String] {
    try existing()?.run("SELECT DISTINCT card FROM credentials WHERE unfinished IS NOT NULL").map {
      try $0.text(0)
    } ?? []
  }

  /// The credential names of one card, or of any, for completion.
  func names(card: String?) throws -> [String] {
    try existing()?.run(
      "SELECT DISTINCT name FROM credentials WHERE card = coalesce(?, card) LIMIT 1000", .optional(card)
    ).map { try $0.text(0) } ?? []
  }

  func existing() throws -> Database? { database != nil || Files.exists(path) ? try file() : nil }

  func file() throws -> Database {
    if let database { return database }
    let opened = try Database(path: path, format: Self.format)
    if isInBatch { try opened.flushCommits(false) }
    database = opened
    return opened
  }
}
