import Cryptography
import Database
import Support

/// What the keystore shows of an entry without being unlocked.
package struct KeyRecord: Equatable, Sendable {
  package internal(set) var label: String
  package let kind: KeyKind
  /// Such as `AES-128`, for people.
  package let algorithm: String
  /// See `StoredKey.checkValues()`.
  package let checkValues: [String]
  /// DER, for private and public keys and certificates; else empty.
  package let publicKey: Bytes
  /// DER, for a certificate and for a key that has one; else empty.
  package internal(set) var certificate: Bytes
  package let diversification: KeySet.Diversification?
  /// Set when a token holds the key.
  package let token: TokenReference?

  static let columns = "label, kind, algorithm, check_values, public_key, certificate, diversification, token"

  init(_ key: StoredKey, label: String, certificate attached: Certificate? = nil) throws {
    self.label = label
    kind = key.kind
    algorithm = try key.algorithm()
    checkValues = try key.checkValues()
    publicKey = try key.publicPart()?.der() ?? []
    certificate = if case .certificate(let own) = key { try own.der() } else { try attached?.der() ?? [] }
    diversification = if case .keySet(let set) = key { set.diversification } else { nil }
    token = try TokenReference(of: key)
    try token?.validate(for: kind, diversification: diversification)
  }

  init(_ row: Row) throws {
    let fields = try (0..<8).map { (4...5).contains($0) ? try row.blob($0) : Bytes(try row.text($0).utf8) }
    guard let record = Self(fields: fields) else {
      let label = try row.text(0)
      throw SeshellError(
        .invalidFile,
        "The key \(label) is damaged. `key delete \(label)`, then `key restore` it from a backup.")
    }
    self = record
  }

  /// Reads `encoded`.
  init(from reader: inout ByteReader) throws {
    let fields = try (0..<8).map { _ in try reader.field() }
    guard let record = Self(fields: fields) else {
      throw reader.malformed("an entry is of a kind that this release does not know")
    }
    self = record
  }

  private init?(fields: [Bytes]) {
    let text = fields.map { String(decoding: $0, as: UTF8.self) }
    guard let kind = KeyKind(rawValue: text[1]) else { return nil }
    label = text[0]
    self.kind = kind
    algorithm = text[2]
    checkValues = text[3].split(separator: " ").map(String.init)
    publicKey = fields[4]
    certificate = fields[5]
    diversification = KeySet.Diversification(rawValue: text[6])
    token = TokenReference(lines: text[7])
    guard (diversification == nil) == text[6].isEmpty, (token == nil) == text[7].isEmpty else { return nil }
  }

  /// Every column. The sealed secret is bound to it, so that no label, certificate or module path changes unnoticed.
  var encoded: Bytes {
    let texts = [
      label, kind.rawValue, algorithm, checkValues.joined(separator: " "), diversification?.rawValue ?? "",
      token?.lines ?? "",
    ].map { Bytes($0.utf8) }
    return (texts[..<4] + [publicKey, certificate] + texts[4...]).flatMap(\.asField)
  }
}

extension [UInt8] {
  /// The bytes after their length in four bytes.
  var asField: Bytes { count.bigEndianBytes(4) + self }
}

extension ByteReader {
  /// Reads `asField`.
  mutating func field() throws(SeshellError) -> Bytes { try bytes(Int(clamping: bytes(4).bigEndianValue)) }
}
