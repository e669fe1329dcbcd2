import Cryptography
import Database
import Support

/// What the keystore shows of an entry without being unlocked.
package struct KeyRecord: Sendable {
  package let label: String
  package let kind: KeyKind
  /// Such as `AES-128`, for people.
  package let algorithm: String
  /// See `StoredKey.checkValues()`.
  package let checkValues: [String]
  /// DER, for EC and RSA keys and certificates; else empty.
  package let publicKey: Bytes
  /// DER, for a certificate and for a private key that has one; else empty.
  package let certificate: Bytes
  let diversification: KeySet.Diversification?

  static let columns = "label, kind, algorithm, check_values, public_key, certificate, diversification"

  init(_ key: StoredKey, label: String, certificate attached: Certificate? = nil) throws {
    self.label = label
    kind = key.kind
    algorithm = try key.algorithm()
    checkValues = try key.checkValues()
    switch key {
    case .symmetric: (publicKey, certificate, diversification) = ([], [], nil)
    case .keySet(let set): (publicKey, certificate, diversification) = ([], [], set.diversification)
    case .privateKey(let key):
      (publicKey, certificate, diversification) = (try key.publicKey.der(), try attached?.der() ?? [], nil)
    case .certificate(let own):
      (publicKey, certificate, diversification) = (try own.publicKey().der(), try own.der(), nil)
    }
  }

  init(_ row: Row) throws {
    guard let kind = KeyKind(rawValue: try row.text(1)) else { throw row.damaged }
    self.kind = kind
    label = try row.text(0)
    algorithm = try row.text(2)
    checkValues = try row.text(3).split(separator: " ").map(String.init)
    publicKey = try row.blob(4)
    certificate = try row.blob(5)
    diversification = try row.optionalText(6).map {
      guard let method = KeySet.Diversification(rawValue: $0) else { throw row.damaged }
      return method
    }
  }

  /// What the sealed secret is bound to, so that it cannot be moved to another label or kind unnoticed.
  var sealingContext: Bytes {
    [
      Bytes(label.utf8), Bytes(kind.rawValue.utf8), Bytes((diversification?.rawValue ?? "").utf8), publicKey,
      certificate,
    ]
    .flatMap { $0.count.bigEndianBytes(4) + $0 }
  }

  /// The part of `key` that is sealed.
  static func secret(of key: StoredKey) throws -> Secret {
    switch key {
    case .symmetric(let key): key.material
    case .keySet(let set): Secret(wiping: [set.enc, set.mac, set.dek].flatMap { $0.withBytes { $0 } })
    case .privateKey(let key): try key.encoded()
    case .certificate: Secret([])
    }
  }

  /// The handle for this entry, from its unsealed secret.
  func key(from secret: Secret) throws -> StoredKey {
    switch kind {
    case .aes, .des: return .symmetric(try SymmetricKey(kind == .aes ? .aes : .des, secret))
    case .scp:
      let size = secret.count / 3
      let keys = secret.withBytes { bytes in (0..<3).map { Secret(bytes.dropFirst($0 * size).prefix(size)) } }
      return .keySet(try KeySet(keys, diversification: diversification))
    case .ec, .rsa: return .privateKey(try PrivateKey(encoded: secret))
    case .cert: return .certificate(try Certificate(encoded: certificate))
    }
  }
}
