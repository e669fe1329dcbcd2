import COpenSSL
import Support

/// An HMAC or an AES-CMAC that takes its input in parts.
package final class CardMAC {
  private let context: OpaquePointer

  /// HMAC with this hash, or CMAC if there is none.
  package init(key: Secret, hash: CardHash?) throws(SeshellError) {
    let mac = try OpenSSL.require(EVP_MAC_fetch(nil, hash == nil ? "CMAC" : "HMAC", nil), "find a MAC")
    defer { EVP_MAC_free(mac) }
    let context = try OpenSSL.require(EVP_MAC_CTX_new(mac), "allocate a MAC")
    self.context = context
    var choice = Parameter.text("cipher", "AES-\(key.count * 8)-CBC")
    if let hash { choice = .text("digest", hash.rawValue) }
    let result = key.withBytes { key in [choice].withArray { EVP_MAC_init(context, key, key.count, $0) } }
    try OpenSSL.check(result, "start a MAC")
  }

  deinit { EVP_MAC_CTX_free(context) }

  package func update(_ data: Bytes) throws(SeshellError) {
    try OpenSSL.check(EVP_MAC_update(context, data, data.count), "compute a MAC")
  }

  /// The object is spent afterwards.
  package func finish() throws(SeshellError) -> Bytes {
    var mac = Bytes(repeating: 0, count: Int(EVP_MAX_MD_SIZE))
    var count = 0
    try OpenSSL.check(EVP_MAC_final(context, &mac, &count, Int(EVP_MAX_MD_SIZE)), "compute a MAC")
    return Bytes(mac[..<count])
  }
}
