import Cryptography
import Support

/// An entry with its secret unsealed. The secret is empty for public keys and for keys in a token.
struct KeyEntry: Sendable {
  var record: KeyRecord
  let secret: Secret

  init(record: KeyRecord, secret: Secret) {
    self.record = record
    self.secret = secret
  }

  init(_ key: StoredKey, label: String, certificate: Certificate? = nil) throws {
    record = try KeyRecord(key, label: label, certificate: certificate)
    switch key {
    case _ where record.token != nil, .certificate, .publicKey: secret = Secret([])
    case .symmetric(let key): secret = key.material
    case .keySet(let set):
      let keys = [set.enc, set.mac, set.dek]
      secret = Secret(wiping: keys.flatMap { key in key.withBytes { $0 } })
    case .privateKey(let key): secret = try key.encoded()
    }
  }

  /// Whether both are the same key, whatever their labels and certificates.
  func isSameKey(as other: KeyEntry) -> Bool {
    let ours = record
    let theirs = other.record
    guard ours.kind == theirs.kind, ours.diversification == theirs.diversification,
      ours.checkValues == theirs.checkValues, ours.token?.token == theirs.token?.token
    else { return false }
    // One private key has several encodings.
    return ours.publicKey.isEmpty ? secret == other.secret : ours.publicKey == theirs.publicKey
  }

  /// The handle for an entry that no token holds.
  func key() throws -> StoredKey {
    switch record.kind {
    case .aes, .des: return .symmetric(try SymmetricKey(record.kind.symmetricAlgorithm, secret))
    case .scp:
      let size = secret.count / 3
      let keys = secret.withBytes { bytes in
        (0..<3).map { index in Secret(bytes.dropFirst(index * size).prefix(size)) }
      }
      return .keySet(try KeySet(keys, diversification: record.diversification))
    case .ec, .rsa: return .privateKey(try PrivateKey(encoded: secret))
    case .cert: return .certificate(try Certificate(encoded: record.certificate))
    case .publicKey: return .publicKey(try PublicKey(der: record.publicKey))
    }
  }
}
