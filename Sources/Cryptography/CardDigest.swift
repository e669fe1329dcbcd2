import COpenSSL
import Support

/// A hash that takes its input in parts, as an applet gives it.
package final class CardDigest {
  private let context: OpaquePointer

  package init(_ algorithm: Digest) throws(SeshellError) {
    context = try OpenSSL.require(EVP_MD_CTX_new(), "allocate a hash")
    try OpenSSL.check(
      EVP_DigestInit_ex2(context, EVP_get_digestbyname(algorithm.rawValue), nil), "start a hash")
  }

  deinit { EVP_MD_CTX_free(context) }

  package func update(_ data: Bytes) throws(SeshellError) {
    try OpenSSL.check(EVP_DigestUpdate(context, data, data.count), "hash")
  }

  /// The hash of all the input. The object is spent afterwards.
  package func finish() throws(SeshellError) -> Bytes {
    var digest = Bytes(repeating: 0, count: Int(EVP_MAX_MD_SIZE))
    var count: UInt32 = 0
    try OpenSSL.check(EVP_DigestFinal_ex(context, &digest, &count), "hash")
    return Bytes(digest[..<Int(count)])
  }
}
