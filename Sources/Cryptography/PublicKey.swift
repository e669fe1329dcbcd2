import COpenSSL
import Support

/// Owns an OpenSSL key. OpenSSL lets threads share one that nobody changes.
final class KeyPointer: @unchecked Sendable {
  let raw: OpaquePointer

  init?(_ raw: OpaquePointer?) {
    guard let raw else {
      ERR_clear_error()
      return nil
    }
    self.raw = raw
  }

  deinit { EVP_PKEY_free(raw) }
}

/// A named elliptic curve. The raw value is its NIST name, which OpenSSL knows too.
package enum Curve: String, CaseIterable, Sendable {
  case p256 = "P-256"
  case p384 = "P-384"
  case p521 = "P-521"

  /// The length of an uncompressed point.
  var pointSize: Int { self == .p256 ? 65 : self == .p384 ? 97 : 133 }
}

/// An EC or RSA public key.
package struct PublicKey: Equatable, Sendable {
  let key: KeyPointer

  init(_ key: KeyPointer) { self.key = key }

  /// Reads a DER SubjectPublicKeyInfo.
  package init(der: Bytes) throws(SeshellError) {
    guard let key = KeyPointer(der.decoded { d2i_PUBKEY(nil, $0, $1) }) else {
      throw SeshellError(.invalidInput, "The data is not a DER public key.")
    }
    self.key = key
  }

  /// Reads an uncompressed point, whose length tells the curve. A point off the curve is refused.
  package init(point: Bytes) throws(SeshellError) {
    let refusal = SeshellError(
      .invalidInput, "The public key is not an uncompressed point on P-256, P-384 or P-521.")
    guard let curve = Curve.allCases.first(where: { $0.pointSize == point.count }) else { throw refusal }
    let context = try OpenSSL.require(EVP_PKEY_CTX_new_from_name(nil, "EC", nil), "make an EC key")
    defer { EVP_PKEY_CTX_free(context) }
    var raw: OpaquePointer?
    try OpenSSL.check(EVP_PKEY_fromdata_init(context), "make an EC key")
    let parameters: [Parameter] = [.text("group", curve.rawValue), .bytes("pub", point)]
    _ = parameters.withArray { EVP_PKEY_fromdata(context, &raw, shim_public_key(), $0) }
    guard let key = KeyPointer(raw) else { throw refusal }
    self.key = key
  }

  package var isElliptic: Bool { EVP_PKEY_is_a(key.raw, "EC") == 1 }
  package var isRSA: Bool { EVP_PKEY_is_a(key.raw, "RSA") == 1 }

  /// Such as `EC-256` or `RSA-2048`.
  package var algorithm: String {
    "\(EVP_PKEY_get0_type_name(key.raw).map { String(cString: $0) } ?? "unknown")-\(EVP_PKEY_get_bits(key.raw))"
  }

  /// The DER SubjectPublicKeyInfo.
  package func der() throws(SeshellError) -> Bytes { try OpenSSL.encoded { i2d_PUBKEY(key.raw, $0) } }

  package func pem() throws(SeshellError) -> String { try OpenSSL.text { PEM_write_bio_PUBKEY($0, key.raw) } }

  /// The uncompressed point of an EC key.
  package func point() throws(SeshellError) -> Bytes {
    guard isElliptic else {
      throw SeshellError(.invalidInput, "An \(algorithm) key has no point; use an EC key.")
    }
    var buffer: UnsafeMutablePointer<UInt8>?
    let count = EVP_PKEY_get1_encoded_public_key(key.raw, &buffer)
    defer { shim_free(buffer) }
    return Bytes(UnsafeBufferPointer(start: try OpenSSL.require(buffer, "encode a point"), count: count))
  }

  /// The first eight bytes of the SHA-256 of `der()`, which stand in for a check value.
  package func fingerprint() throws(SeshellError) -> Bytes { Bytes(try Digest.sha256.hash(der()).prefix(8)) }

  /// Checks a DER ECDSA or a PKCS #1 v1.5 signature over the SHA-256 of `message`.
  package func verify(_ signature: Bytes, of message: Bytes) throws(SeshellError) -> Bool {
    let context = try OpenSSL.require(EVP_MD_CTX_new(), "verify")
    defer {
      EVP_MD_CTX_free(context)
      ERR_clear_error()
    }
    try OpenSSL.check(EVP_DigestVerifyInit_ex(context, nil, "SHA256", nil, nil, key.raw, nil), "verify")
    return EVP_DigestVerify(context, signature, signature.count, message, message.count) == 1
  }

  package static func == (left: PublicKey, right: PublicKey) -> Bool {
    defer { ERR_clear_error() }
    return EVP_PKEY_eq(left.key.raw, right.key.raw) == 1
  }
}
