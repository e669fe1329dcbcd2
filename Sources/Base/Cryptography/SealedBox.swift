import COpenSSL
import Support

/// AES-256-GCM, stored as a 12-byte random nonce, the ciphertext and a 16-byte tag.
package enum SealedBox {
  private static let nonceSize = 12
  private static let tagSize = 16

  /// `context` is authenticated but not stored: opening needs the same bytes.
  package static func seal(_ secret: Secret, key: Secret, context: Bytes, randomness: Randomness) throws
    -> Bytes
  {
    let nonce = try randomness.bytes(nonceSize)
    let cipher = try start(key: key, nonce: nonce, context: context, encrypting: true)
    let ciphertext = try secret.withBytes(cipher.update)
    var tag = Bytes(repeating: 0, count: tagSize)
    guard cipher.finish() else { throw OpenSSL.failure("encrypt") }
    try OpenSSL.check(
      EVP_CIPHER_CTX_ctrl(cipher.pointer, EVP_CTRL_AEAD_GET_TAG, Int32(tagSize), &tag), "encrypt")
    return nonce + ciphertext + tag
  }

  /// `nil` if the key or the context is wrong, or the box was changed.
  package static func open(_ box: Bytes, key: Secret, context: Bytes) throws -> Secret? {
    guard box.count >= nonceSize + tagSize else { return nil }
    let cipher = try start(key: key, nonce: Bytes(box.prefix(nonceSize)), context: context, encrypting: false)
    let secret = Secret(wiping: try cipher.update(box.dropFirst(nonceSize).dropLast(tagSize)))
    var tag = Bytes(box.suffix(tagSize))
    try OpenSSL.check(
      EVP_CIPHER_CTX_ctrl(cipher.pointer, EVP_CTRL_AEAD_SET_TAG, Int32(tagSize), &tag), "decrypt")
    return cipher.finish() ? secret : nil
  }

  private static func start(key: Secret, nonce: Bytes, context: Bytes, encrypting: Bool) throws
    -> CipherContext
  {
    guard key.count == 32, nonce.count == nonceSize else {
      throw SeshellError(.internalError, "AES-256-GCM needs a 32-byte key and a 12-byte nonce.")
    }
    let cipher = try CipherContext("AES-256-GCM", key: key, iv: nonce, encrypting: encrypting)
    try cipher.authenticate(context)
    return cipher
  }
}
