import COpenSSL
import Support

/// Owns one OpenSSL CMAC operation, which can be used again and again.
final class CMACContext {
  private let pointer: OpaquePointer

  init(cipher: String) throws(SeshellError) {
    let algorithm = try OpenSSL.require(EVP_MAC_fetch(nil, "CMAC", nil), "find CMAC")
    defer { EVP_MAC_free(algorithm) }
    pointer = try OpenSSL.require(EVP_MAC_CTX_new(algorithm), "allocate a CMAC")
    let result = [Parameter.text("cipher", cipher)].withArray { EVP_MAC_CTX_set_params(pointer, $0) }
    try OpenSSL.check(result, "find \(cipher)")
  }

  deinit { EVP_MAC_CTX_free(pointer) }

  /// The key is given each time, because OpenSSL before 3.0.3 does not start afresh without it.
  func mac(of data: Bytes, key: Secret, size: Int) throws(SeshellError) -> Bytes {
    var mac = Bytes(repeating: 0, count: size)
    var count = 0
    try OpenSSL.check(key.withBytes { EVP_MAC_init(pointer, $0, $0.count, nil) }, "start a CMAC")
    try OpenSSL.check(EVP_MAC_update(pointer, data, data.count), "compute a CMAC")
    try OpenSSL.check(EVP_MAC_final(pointer, &mac, &count, size), "compute a CMAC")
    return mac
  }
}
