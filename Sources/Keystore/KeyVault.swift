import Cryptography
import Database
import Support

/// The keystore's file and its lock: a random master key, sealed under the passphrase, seals each entry.
final class KeyVault {
  private static let format = Database.Format(
    name: "keystore", identifier: 0x5345_534B, durability: .full,
    migrations: [
      """
      CREATE TABLE lock (
        id INTEGER PRIMARY KEY CHECK (id = 1), salt BLOB NOT NULL,
        n INTEGER NOT NULL, r INTEGER NOT NULL, p INTEGER NOT NULL, sealed_master BLOB NOT NULL);
      CREATE TABLE keys (
        label TEXT PRIMARY KEY, kind TEXT NOT NULL, algorithm TEXT NOT NULL, check_values TEXT NOT NULL,
        public_key BLOB NOT NULL, certificate BLOB NOT NULL, diversification TEXT, sealed BLOB NOT NULL);
      """
    ])
  private static let masterContext = Bytes("seshell keystore master".utf8)

  let path: String
  private let cost: ScryptCost
  private let randomness: Randomness
  private let passphrase: (Keystore.Purpose) throws -> Secret
  private var database: Database?
  /// The master key, and the passphrase that gave it, which makes checking the same one again cheap.
  private var unlocked: (master: Secret, passphrase: Secret)?

  init(
    path: String, cost: ScryptCost, randomness: Randomness,
    passphrase: @escaping (Keystore.Purpose) throws -> Secret
  ) {
    self.path = path
    self.cost = cost
    self.randomness = randomness
    self.passphrase = passphrase
  }

  /// Every entry, or the one with `label`. Reading never creates the file.
  func records(label: String? = nil) throws -> [KeyRecord] {
    let sql = "SELECT \(KeyRecord.columns) FROM keys WHERE ?1 IS NULL OR label = ?1 ORDER BY label"
    return try existing()?.run(sql, .optional(label)).map(KeyRecord.init) ?? []
  }

  func unseal(_ record: KeyRecord) throws -> StoredKey {
    let master = try master()
    guard let row = try file().run("SELECT sealed FROM keys WHERE label = ?", .text(record.label)).first,
      let secret = try SealedBox.open(row.blob(0), key: master, context: record.sealingContext)
    else {
      throw SeshellError(
        .invalidFile,
        "The key \(record.label) in \(path) was changed or damaged. Restore the file from a backup.")
    }
    return try record.key(from: secret)
  }

  /// Unlocks, creating the keystore if need be, and runs `body` under the file's write lock.
  func writing<Result>(_ body: () throws -> Result) throws -> Result {
    _ = try master()
    return try file().transaction(body)
  }

  /// Adds or replaces an entry. Call it inside `writing`.
  func store(_ key: StoredKey, as record: KeyRecord) throws {
    let sealed = try SealedBox.seal(
      KeyRecord.secret(of: key), key: master(), context: record.sealingContext, randomness: randomness)
    try file().run(
      "INSERT OR REPLACE INTO keys (\(KeyRecord.columns), sealed) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
      .text(record.label), .text(record.kind.rawValue), .text(record.algorithm),
      .text(record.checkValues.joined(separator: " ")), .blob(record.publicKey), .blob(record.certificate),
      .optional(record.diversification?.rawValue), .blob(sealed))
  }

  func remove(_ label: String) throws {
    try file().run("DELETE FROM keys WHERE label = ?", .text(label))
  }

  /// Asks for the passphrase even when unlocked, and checks it.
  func authenticate() throws { _ = try unlock(.authenticate) }

  private func master() throws -> Secret { try unlocked?.master ?? unlock(.unlock) }

  private func unlock(_ purpose: Keystore.Purpose) throws -> Secret {
    let isNew = try lockRow() == nil
    let given = try passphrase(isNew ? .create : purpose)
    if let unlocked, unlocked.passphrase == given { return unlocked.master }
    let master = try (isNew ? create(with: given) : nil) ?? open(with: given)
    unlocked = (master, given)
    return master
  }

  /// `nil` if another process created the keystore first.
  private func create(with passphrase: Secret) throws -> Secret? {
    guard passphrase.count > 0 else {
      throw SeshellError(.wrongPassphrase, "A new keystore needs a passphrase that is not empty.")
    }
    let (salt, master) = (try randomness.bytes(16), Secret(wiping: try randomness.bytes(32)))
    let sealed = try SealedBox.seal(
      master, key: passphrase.scrypt(salt: salt, cost: cost), context: Self.masterContext,
      randomness: randomness)
    let inserted = try file().run(
      "INSERT OR IGNORE INTO lock VALUES (1, ?, ?, ?, ?, ?) RETURNING id",
      .blob(salt), .integer(cost.n), .integer(cost.r), .integer(cost.p), .blob(sealed))
    return inserted.isEmpty ? nil : master
  }

  private func open(with passphrase: Secret) throws -> Secret {
    guard let row = try lockRow() else {
      throw SeshellError(.invalidFile, "The keystore \(path) has lost its lock. Restore it from a backup.")
    }
    let cost = ScryptCost(n: try row.integer(1), r: try row.integer(2), p: try row.integer(3))
    guard cost.isReasonable else { throw row.damaged }
    let key = try passphrase.scrypt(salt: row.blob(0), cost: cost)
    guard let master = try SealedBox.open(row.blob(4), key: key, context: Self.masterContext) else {
      throw SeshellError(
        .wrongPassphrase, "The passphrase does not unlock the keystore \(path). Check it and try again.")
    }
    return master
  }

  private func lockRow() throws -> Row? {
    try existing()?.run("SELECT salt, n, r, p, sealed_master FROM lock").first
  }

  private func existing() throws -> Database? { database != nil || Files.exists(path) ? try file() : nil }

  private func file() throws -> Database {
    let opened = try database ?? Database(path: path, format: Self.format)
    database = opened
    return opened
  }
}
