import Cryptography
import Support

/// The backup file: a header, then every entry in one sealed box. docs/formats.md gives the layout.
package enum KeyBackup {
  package static let sizeLimit = 64 << 20
  private static let magic = Bytes("seshell key backup\n".utf8)
  private static let version: UInt16 = 1

  package static func isBackup(_ contents: Bytes) -> Bool { contents.starts(with: magic) }

  static func seal(_ entries: [KeyEntry], passphrase: Secret, cost: ScryptCost, randomness: Randomness) throws
    -> Bytes
  {
    let salt = try randomness.bytes(16)
    let header =
      magic + version.bigEndianBytes(2) + [cost.n, cost.r, cost.p].flatMap { $0.bigEndianBytes(4) } + salt
    var body = Bytes()
    // Growing the array would leave copies of the keys behind in freed memory.
    body.reserveCapacity(
      entries.reduce(0) { size, entry in size + entry.record.encoded.count + 4 + entry.secret.count })
    for entry in entries {
      body += entry.record.encoded + entry.secret.count.bigEndianBytes(4)
      entry.secret.withBytes { body += $0 }
    }
    let key = try passphrase.scrypt(salt: salt, cost: cost)
    return try header
      + SealedBox.seal(Secret(wiping: body), key: key, context: header, randomness: randomness)
  }

  /// `passphrase` is called once the header is known to be good.
  static func open(_ contents: Bytes, name: String, passphrase: () throws -> Secret) throws -> [KeyEntry] {
    guard isBackup(contents) else {
      throw SeshellError(.invalidFile, advising: KeystoreRemedy.chooseBackup(insteadOf: name))
    }
    var reader = ByteReader(contents, subject: "The backup \(name)", code: .invalidFile)
    _ = try reader.bytes(magic.count)
    let found = try reader.uint16()
    guard found == version else {
      throw SeshellError(
        .invalidFile,
        "The backup \(name) has format version \(found), and this release reads \(version). Upgrade seshell.")
    }
    let numbers = try (0..<3).map { _ in Int(clamping: try reader.bytes(4).bigEndianValue) }
    let cost = ScryptCost(n: numbers[0], r: numbers[1], p: numbers[2])
    let salt = try reader.bytes(16)
    guard cost.isReasonable else {
      throw reader.malformed("its scrypt cost is out of range").adding("Use another copy.")
    }
    let header = Bytes(contents.prefix(reader.offset))
    let key = try passphrase().scrypt(salt: salt, cost: cost)
    guard let body = try SealedBox.open(reader.bytes(reader.remaining), key: key, context: header) else {
      throw SeshellError(.wrongPassphrase, "The passphrase does not open \(name), or the file is damaged.")
        .advising(KeystoreRemedy.giveBackupPassphrase)
    }
    return try body.withBytes { bytes in
      var reader = ByteReader(bytes, subject: "The backup \(name)", code: .invalidFile)
      var entries = [KeyEntry]()
      while !reader.isAtEnd {
        let record = try KeyRecord(from: &reader)
        entries.append(KeyEntry(record: record, secret: Secret(wiping: try reader.field())))
      }
      return entries
    }
  }
}
