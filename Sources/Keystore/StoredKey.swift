import Cryptography
import Support

/// The kinds of keystore entry. The raw values are stored, and are what `key import --type` takes.
package enum KeyKind: String, CaseIterable, Sendable {
  case aes, des, scp, ec, rsa, cert
}

/// A handle on one keystore entry.
package enum StoredKey: Sendable {
  case symmetric(SymmetricKey)
  case keySet(KeySet)
  case privateKey(PrivateKey)
  case certificate(Certificate)

  package var kind: KeyKind {
    switch self {
    case .symmetric(let key): key.algorithm == .aes ? .aes : .des
    case .keySet: .scp
    case .privateKey(let key): key.publicKey.isElliptic ? .ec : .rsa
    case .certificate: .cert
    }
  }

  /// A new random key. `bits` defaults to 128 for symmetric keys, 256 for EC and 3072 for RSA.
  package init(generating kind: KeyKind, bits: Int?, randomness: Randomness) throws {
    let sizes: [Int] =
      switch kind {
      case .aes, .scp: [128, 192, 256]
      case .des: [128, 192]
      case .ec: [256, 384, 521]
      case .rsa: [3072, 2048, 4096]
      case .cert: []
      }
    guard let size = bits ?? sizes.first, sizes.contains(size) else {
      throw SeshellError(
        .invalidInput,
        kind == .cert
          ? "A certificate is imported, not generated. Use `key import --type cert`."
          : "Keys of type \(kind) have one of these sizes in bits: \(sizes.sorted()).")
    }
    func random() throws -> Secret { Secret(wiping: try randomness.bytes(size / 8)) }
    self =
      switch kind {
      case .aes, .des: .symmetric(try SymmetricKey(kind == .aes ? .aes : .des, random()))
      case .scp: .keySet(try KeySet([random(), random(), random()]))
      case .ec: .privateKey(try PrivateKey(generating: Curve(rawValue: "P-\(size)") ?? .p256))
      case .rsa, .cert: .privateKey(try PrivateKey(generatingRSA: size))
      }
  }

  /// Such as `AES-128`.
  func algorithm() throws -> String {
    switch self {
    case .symmetric(let key): "\(key.algorithm.rawValue)-\(key.material.count * 8)"
    case .keySet(let set): "3x\(set.enc.count * 8)" + (set.diversification.map { " master (\($0))" } ?? "")
    case .privateKey(let key): key.publicKey.algorithm
    case .certificate(let certificate): try certificate.publicKey().algorithm
    }
  }

  /// The check values in hex. A key set has three under AES, then three under 3DES if its length allows.
  package func checkValues() throws -> [String] {
    switch self {
    case .symmetric(let key): [try key.checkValue().hex]
    case .keySet(let set):
      try [SymmetricKey.Algorithm.aes, .des].filter { $0.keySizes.contains(set.enc.count) }
        .flatMap(set.keys).map { try $0.checkValue().hex }
    case .privateKey(let key): [try key.publicKey.fingerprint().hex]
    case .certificate(let certificate): [try certificate.publicKey().fingerprint().hex]
    }
  }

  /// Whether `expected` is this key's check value; for a key set, that of ENC or of all three, in either algorithm.
  package func matches(checkValue expected: Bytes) throws -> Bool {
    let values = try checkValues()
    return stride(from: 0, to: values.count, by: 3).contains {
      expected.hex == values[$0] || expected.hex == values[$0...].prefix(3).joined()
    }
  }
}
