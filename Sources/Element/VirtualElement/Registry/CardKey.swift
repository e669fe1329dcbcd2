import Cryptography
import Support

/// A key in a security domain, in the form in which it is stored.
struct CardKey: Equatable {
  /// Coded as in GlobalPlatform 2.3.1, table 11-16. An RSA public key goes by its modulus.
  enum Kind: UInt8 {
    case des = 0x80
    case aes = 0x88
    case rsaPublic = 0xA1
    case ecPublic = 0xB0
    case ecPrivate = 0xB1
  }

  /// In the order of their key parameter references (table B-2).
  static let curves: [Curve] = [.p256, .p384, .p521]

  let kind: Kind
  /// A symmetric key, a scalar, or a public key's DER SubjectPublicKeyInfo.
  let material: Secret
  /// SCP11's certificate store, for a private key.
  var certificates = Bytes()
  /// The `93` objects with the serial numbers that a CA's key accepts. Empty accepts all.
  var allowlist = Bytes()
  /// The identifier of the CA that has this public key, or that certified this private one.
  var authority = Bytes()

  var symmetric: SymmetricKey? {
    switch kind {
    case .aes: try? SymmetricKey(.aes, material)
    case .des: try? SymmetricKey(.des, material)
    case .rsaPublic, .ecPublic, .ecPrivate: nil
    }
  }

  var publicKey: PublicKey? {
    guard kind == .ecPublic || kind == .rsaPublic else { return nil }
    return material.withBytes { der in try? PublicKey(der: der) }
  }

  var privateKey: PrivateKey? {
    guard kind == .ecPrivate, let curve = Self.curves.first(where: { $0.size == material.count }) else {
      return nil
    }
    return try? PrivateKey(curve: curve, scalar: material)
  }

  /// The components' types and lengths (11.3.3.1.1), or `nil` if the material is no key of its kind.
  var information: Bytes? {
    switch kind {
    case .des, .aes:
      guard let symmetric else { return nil }
      return [kind.rawValue, UInt8(symmetric.material.count)]
    case .rsaPublic:
      guard let parts = try? publicKey?.rsaComponents() else { return nil }
      // A length that one byte cannot hold is given as 0.
      let modulusLength = UInt8(exactly: parts.modulus.count) ?? 0
      let exponentLength = UInt8(exactly: parts.exponent.count) ?? 0
      return [UInt8(KeyType.rsaModulus), modulusLength, UInt8(KeyType.rsaExponent), exponentLength]
    case .ecPublic, .ecPrivate:
      guard let curve = (publicKey ?? privateKey?.publicKey)?.curve,
        let reference = Self.curves.firstIndex(of: curve)
      else { return nil }
      let length = kind == .ecPublic ? 2 * curve.size : curve.size
      return [kind.rawValue, UInt8(length), UInt8(KeyType.curveReference), UInt8(reference)]
    }
  }

  /// Checks a token or a DAP, by the scheme that the key's type and size call for (C.3 and C.4).
  func verifies(_ signature: Bytes, of message: Bytes) throws -> Bool {
    if let symmetric { return constantTimeEqual(try symmetric.contentMAC(message), signature) }
    guard let key = publicKey else { return false }
    return try key.verify(signature, of: message, scheme: Self.signatureScheme(for: key))
  }

  private static func signatureScheme(for key: PublicKey) -> SignatureScheme {
    if key.isRSA { return key.bits > 1024 ? .pss(.sha256) : .standard(.sha1) }
    switch key.bits {
    case ..<384: return .plainECDSA(.sha256)
    case ..<512: return .plainECDSA(.sha384)
    default: return .plainECDSA(.sha512)
    }
  }
}

extension CardKey {
  init(_ key: SymmetricKey) { self.init(kind: key.algorithm == .aes ? .aes : .des, material: key.material) }

  init(_ key: PublicKey) throws {
    self.init(kind: key.isRSA ? .rsaPublic : .ecPublic, material: Secret(try key.der()))
  }

  init(_ key: PrivateKey) throws { self.init(kind: .ecPrivate, material: try key.scalar()) }
}

extension SymmetricKey {
  /// The symmetric signature of tokens, DAPs and receipts (B.1.2.2 and B.2.2).
  func contentMAC(_ message: Bytes) throws -> Bytes {
    try algorithm == .aes ? cmac(message) : retailMAC(message.padded(toBlocksOf: 8))
  }
}
