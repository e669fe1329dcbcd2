import COpenSSL
import Support

/// Owns one OpenSSL cipher operation, without padding.
final class CipherContext {
  let pointer: OpaquePointer

  init(_ name: String, key: Secret, iv: Bytes, encrypting: Bool) throws(SeshellError) {
    pointer = try OpenSSL.require(EVP_CIPHER_CTX_new(), "allocate a cipher")
    let cipher = try OpenSSL.require(EVP_CIPHER_fetch(nil, name, nil), "find \(name)")
    defer { EVP_CIPHER_free(cipher) }
    let result = key.withBytes { EVP_CipherInit_ex2(pointer, cipher, $0, iv, encrypting ? 1 : 0, nil) }
    try OpenSSL.check(result, "start \(name)")
    EVP_CIPHER_CTX_set_padding(pointer, 0)
  }

  deinit { EVP_CIPHER_CTX_free(pointer) }

  /// Begins another message under the same key.
  func restart(iv: Bytes) throws(SeshellError) {
    try OpenSSL.check(EVP_CipherInit_ex2(pointer, nil, nil, iv, -1, nil), "restart a cipher")
  }

  func update(_ data: Bytes) throws(SeshellError) -> Bytes {
    var output = Bytes(repeating: 0, count: data.count + Int(EVP_MAX_BLOCK_LENGTH))
    var count: Int32 = 0
    try OpenSSL.check(EVP_CipherUpdate(pointer, &output, &count, data, Int32(data.count)), "run a cipher")
    output.removeLast(output.count - Int(count))
    return output
  }

  /// Feeds data that an authenticated mode covers but does not encrypt.
  func authenticate(_ data: Bytes) throws(SeshellError) {
    var count: Int32 = 0
    try OpenSSL.check(EVP_CipherUpdate(pointer, nil, &count, data, Int32(data.count)), "run a cipher")
  }

  /// Ends an authenticated mode; false if decryption found the tag wrong.
  func finish() -> Bool {
    var rest = Bytes(repeating: 0, count: Int(EVP_MAX_BLOCK_LENGTH))
    var count: Int32 = 0
    defer { ERR_clear_error() }
    return EVP_CipherFinal_ex(pointer, &rest, &count) > 0
  }
}
