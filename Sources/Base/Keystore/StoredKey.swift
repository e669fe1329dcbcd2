import Cryptography
import Support

/// A handle on one keystore entry.
package enum StoredKey: Sendable {
  case symmetric(SymmetricKey)
  case keySet(KeySet)
  case privateKey(PrivateKey)
  case certificate(Certificate)
  case publicKey(PublicKey)

  package var kind: KeyKind {
    switch self {
    case .symmetric(let key): key.algorithm == .aes ? .aes : .des
    case .keySet: .scp
    case .privateKey(let key): key.publicKey.isElliptic ? .ec : .rsa
    case .certificate: .cert
    case .publicKey: .publicKey
    }
  }

  /// A new random key, of the kind's usual size unless `bits` is given.
  package init(
    generating kind: KeyKind, bits: Int?, diversification: KeySet.Diversification? = nil,
    randomness: Randomness
  ) throws {
    let size = try kind.size(requested: bits)
    if kind.isSymmetric {
      let keyCount = kind == .scp ? 3 : 1
      let materials = try (0..<keyCount).map { _ in Secret(wiping: try randomness.bytes(size / 8)) }
      try self.init(kind, materials: materials, diversification: diversification)
    } else if kind == .ec {
      self = .privateKey(try PrivateKey(generating: Curve(rawValue: "P-\(size)") ?? .p256))
    } else {
      self = .privateKey(try PrivateKey(generatingRSA: size))
    }
  }

  /// A key of a symmetric kind.
  init(_ kind: KeyKind, materials: [Secret], diversification: KeySet.Diversification?) throws {
    if kind == .scp {
      let set = try KeySet(materials, diversification: diversification)
      try diversification?.validate(keySize: set.keySize)
      self = .keySet(set)
    } else if materials.count == 1 {
      self = .symmetric(try SymmetricKey(kind.symmetricAlgorithm, materials[0]))
    } else {
      throw SeshellError(.invalidInput, "Expected one key in hex and found \(materials.count).")
    }
  }

  /// The symmetric keys in this entry.
  var materials: [Secret] {
    switch self {
    case .symmetric(let key): [key.material]
    case .keySet(let set): [set.enc, set.mac, set.dek]
    case .privateKey, .certificate, .publicKey: []
    }
  }

  /// `nil` for symmetric keys.
  package func publicPart() throws -> PublicKey? {
    switch self {
    case .symmetric, .keySet: nil
    case .privateKey(let key): key.publicKey
    case .certificate(let certificate): try certificate.publicKey()
    case .publicKey(let key): key
    }
  }

  /// Such as `AES-128`.
  func algorithm() throws -> String {
    switch self {
    case .symmetric(let key): return "\(key.algorithm.rawValue)-\(key.material.count * 8)"
    case .keySet(let set):
      let size = "3x\(set.keySize * 8)"
      guard let method = set.diversification else { return size }
      return "\(size) master (\(method))"
    case .privateKey, .certificate, .publicKey: return try publicPart()?.algorithm ?? ""
    }
  }

  /// The check values in hex. A key set has three under AES, then three under 3DES if its length allows;
  /// in a token, it has only those of its one algorithm.
  package func checkValues() throws -> [String] {
    switch self {
    case .symmetric(let key): return [try key.checkValue().hex]
    case .keySet(let set):
      var algorithms: [SymmetricKey.Algorithm] = [.aes, .des]
      if let holder = set.enc.holder { algorithms = [holder.algorithm] }
      let keys = try algorithms.filter { $0.keySizes.contains(set.keySize) }.flatMap(set.keys)
      return try keys.map { try $0.checkValue().hex }
    case .privateKey, .certificate, .publicKey: return [try publicPart()?.fingerprint().hex ?? ""]
    }
  }

  /// Whether `expected` is this key's check value; for a key set, that of ENC or of all three, in either algorithm.
  package func matches(checkValue expected: Bytes) throws -> Bool {
    let values = try checkValues()
    let isOurs = stride(from: 0, to: values.count, by: 3).contains { start in
      expected.hex == values[start] || expected.hex == values[start...].prefix(3).joined()
    }
    guard !isOurs, case .symmetric(let key) = self, expected.count >= 3 else { return isOurs }
    // Payment HSMs print a check value over zeros instead, encrypted or for AES as a CMAC.
    let zeros = Bytes(repeating: 0, count: key.algorithm.blockSize)
    return try key.encrypt(zeros, .ecb).starts(with: expected)
      || (key.algorithm == .aes && key.cmac(zeros).starts(with: expected))
  }

  package func require(checkValue expected: Bytes) throws {
    guard try !matches(checkValue: expected) else { return }
    throw SeshellError(
      .wrongKey,
      "The check value is \(try checkValues()[0]), not the one given, so nothing was stored. "
        + "Check both for typing mistakes."
    )
  }

  func require(_ expected: KeyKind) throws {
    guard kind == expected else {
      throw SeshellError(.invalidInput, "The key is \(try algorithm()), not \(expected.rawValue).")
        .advising(KeystoreRemedy.correctType)
    }
  }
}
