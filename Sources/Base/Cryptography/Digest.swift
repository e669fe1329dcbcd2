import COpenSSL
import Support

/// A hash function. The raw value is OpenSSL's name for it.
package enum Digest: String, Sendable {
  case sha1 = "SHA1"
  case sha224 = "SHA224"
  case sha256 = "SHA256"
  case sha384 = "SHA384"
  case sha512 = "SHA512"

  package func hash(_ data: Bytes) throws(SeshellError) -> Bytes {
    var digest = Bytes(repeating: 0, count: Int(EVP_MAX_MD_SIZE))
    var count = 0
    try OpenSSL.check(EVP_Q_digest(nil, rawValue, nil, data, data.count, &digest, &count), "hash")
    return Bytes(digest[..<count])
  }

  /// HMAC (RFC 2104) with this hash.
  package func authenticate(_ data: Bytes, key: Secret) throws(SeshellError) -> Bytes {
    if let holder = key.holder { throw .staysInToken(holder.name) }
    var mac = Bytes(repeating: 0, count: Int(EVP_MAX_MD_SIZE))
    var count = 0
    let result = key.withBytes { key in
      EVP_Q_mac(nil, "HMAC", nil, rawValue, nil, key, key.count, data, data.count, &mac, mac.count, &count)
    }
    _ = try OpenSSL.require(result, "compute an HMAC")
    return Bytes(mac[..<count])
  }
}
