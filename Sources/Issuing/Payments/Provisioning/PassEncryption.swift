import Cryptography
import Support

/// One encryption by Apple's scheme ECC_V2, with each value on the way.
package struct PassEncryption {
  /// The scheme fixes it, which is why an ephemeral key must never be used twice.
  package static let iv = Bytes(repeating: 0, count: 12)
  package static let tagSize = 16

  /// An uncompressed point.
  package let ephemeralPublicKey: Bytes
  package let sharedSecret: Secret
  package let otherInfo: Bytes
  package let key: Secret
  /// The ciphertext and then the tag.
  package let encryptedPassData: Bytes

  package init(_ plaintext: Secret, to recipient: PublicKey, ephemeral: PrivateKey) throws {
    ephemeralPublicKey = try ephemeral.publicKey.point()
    sharedSecret = try ephemeral.sharedSecret(with: recipient)
    otherInfo = Self.otherInfo(ephemeralPublicKey)
    key = try sharedSecret.singleStep(otherInfo: otherInfo, count: 32)
    let box = try SealedBox.seal(plaintext, key: key, context: [], randomness: Randomness { _ in Self.iv })
    encryptedPassData = Bytes(box.dropFirst(Self.iv.count))
  }

  static func decrypt(_ encryptedPassData: Bytes, ephemeralPublicKey: Bytes, with recipient: PrivateKey)
    throws
    -> Secret
  {
    guard ephemeralPublicKey.count == 65, let sender = try? PublicKey(point: ephemeralPublicKey) else {
      throw SeshellError(
        .tamperedCiphertext,
        "ephemeralPublicKey is not an uncompressed point on P-256. Send its 65 bytes, not DER.")
    }
    let key = try recipient.sharedSecret(with: sender).singleStep(
      otherInfo: otherInfo(ephemeralPublicKey), count: 32)
    guard let plaintext = try SealedBox.open(iv + encryptedPassData, key: key, context: []) else {
      throw SeshellError(
        .tamperedCiphertext,
        "encryptedPassData does not decrypt: it was tampered with, or is for another wallet or ephemeral key. "
          + "Encrypt the card again.")
    }
    return plaintext
  }

  /// The algorithm with its length, then the two parties (NIST SP 800-56A, 5.8.2.1.1).
  private static func otherInfo(_ ephemeralPublicKey: Bytes) -> Bytes {
    let algorithm = Bytes("id-aes256-GCM".utf8)
    return [UInt8(algorithm.count)] + algorithm + Bytes("Apple".utf8) + ephemeralPublicKey
  }
}
