import Cryptography
import ISO7816
import Support

/// A key for DAP signatures, tokens and receipts. Its kind and size choose the scheme
/// (GlobalPlatform 2.3.1, C.3 to C.5).
package enum ManagementKey {
  case symmetric(SymmetricKey)
  case privateKey(PrivateKey)
  /// It can only verify.
  case publicKey(PublicKey)

  package func sign(_ message: Bytes) throws -> Bytes {
    switch self {
    case .symmetric(let key):
      key.algorithm == .aes ? try key.cmac(message) : try key.retailMAC(message.padded(toBlocksOf: 8))
    case .privateKey(let key): try key.sign(message, scheme: Self.scheme(for: key.publicKey))
    case .publicKey:
      throw SeshellError(.invalidInput, "Signing needs a private or secret key, and this one is public.")
    }
  }

  func verify(_ signature: Bytes, of message: Bytes) throws -> Bool {
    switch self {
    case .symmetric: try constantTimeEqual(sign(message), signature)
    case .privateKey(let key): try ManagementKey.publicKey(key.publicKey).verify(signature, of: message)
    case .publicKey(let key): try key.verify(signature, of: message, scheme: Self.scheme(for: key))
    }
  }

  /// The weakest Load File Data Block Hash that is as strong as this key, and at least SHA-256 (table C-3).
  package var loadFileDigest: Digest {
    guard case .privateKey(let key) = self, key.publicKey.isElliptic else { return .sha256 }
    return Self.scheme(for: key.publicKey).digest
  }

  private static func scheme(for key: PublicKey) -> SignatureScheme {
    guard key.isElliptic else { return key.bits <= 1024 ? .standard(.sha1) : .pss(.sha256) }
    switch key.bits {
    case ..<384: return .plainECDSA(.sha256)
    case ..<512: return .plainECDSA(.sha384)
    default: return .plainECDSA(.sha512)
    }
  }
}

/// A card's confirmation of a delegated operation (11.1.6).
package struct Receipt {
  /// The card's whole answer, as it is passed on to the issuer.
  package let bytes: Bytes
  package let counter: Int
  private let signature: Bytes
  private let confirmation: Bytes

  /// `nil` for an answer that holds none.
  package init?(answer: Bytes) throws(SeshellError) {
    guard answer.count > 1 else { return nil }
    var outer = ByteReader(answer, subject: "The receipt", code: .invalidResponse)
    var reader = outer
    // A card puts the length of the whole first. GPShell prints receipts without it.
    if try outer.berLength() == outer.remaining { reader = outer }
    bytes = answer
    signature = try reader.bytes(reader.berLength())
    var fields = reader
    counter = Int(clamping: try fields.lengthPrefixed().bigEndianValue)
    confirmation = try reader.bytes(reader.remaining)
  }

  package func confirms(_ request: ContentRequest, key: ManagementKey) throws -> Bool {
    try key.verify(signature, of: confirmation + request.receiptSubject)
  }
}
