import COpenSSL
import Support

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

  /// Reads PEM or DER, as a SubjectPublicKeyInfo or as PKCS #1 has an RSA key. `nil` if it is neither.
  package init?(encoded bytes: Bytes) {
    defer { ERR_clear_error() }
    let raw =
      bytes.decoded { d2i_PUBKEY(nil, $0, $1) } ?? bytes.decoded { d2i_PublicKey(EVP_PKEY_RSA, nil, $0, $1) }
      ?? bytes.readAsFile { PEM_read_bio_PUBKEY($0, nil, { _, _, _, _ in -1 }, nil) }
    guard let key = KeyPointer(raw) else { return nil }
    self.key = key
  }

  /// Reads an uncompressed point, whose length tells the curve. A point off the curve is refused.
  package init(point: Bytes) throws(SeshellError) {
    guard let curve = Curve.allCases.first(where: { $0.pointSize == point.count }),
      let key = KeyPointer(
        type: "EC", selection: shim_public_key(), [.text("group", curve.rawValue), .bytes("pub", point)])
    else {
      throw SeshellError(
        .invalidInput, "The public key is not an uncompressed point on P-256, P-384 or P-521.")
    }
    self.key = key
  }

  /// An RSA key from its two numbers, big-endian.
  package init(modulus: Bytes, exponent: Bytes) throws(SeshellError) {
    func isUsable(_ number: Bytes) -> Bool {
      guard let last = number.last else { return false }
      return number.count <= 2049 && !last.isMultiple(of: 2)
    }
    guard isUsable(modulus), isUsable(exponent),
      let key = KeyPointer(
        type: "RSA", selection: shim_public_key(), [.integer("n", modulus), .integer("e", exponent)])
    else {
      throw SeshellError(.invalidInput, "An RSA key's modulus and exponent are odd, of 16,384 bits at most.")
    }
    self.key = key
  }

  package var isElliptic: Bool { EVP_PKEY_is_a(key.raw, "EC") == 1 }
  package var isRSA: Bool { EVP_PKEY_is_a(key.raw, "RSA") == 1 }

  /// The size of the modulus, or of the curve's order.
  package var bits: Int { Int(EVP_PKEY_get_bits(key.raw)) }

  /// `nil` for an RSA key, and for a curve that `Curve` does not name.
  package var curve: Curve? {
    var name = [CChar](repeating: 0, count: 80)
    defer { ERR_clear_error() }
    guard isElliptic, EVP_PKEY_get_group_name(key.raw, &name, name.count, nil) == 1 else { return nil }
    return Curve.allCases.first { $0.identifier == OBJ_txt2nid(name) }
  }

  /// The width of r and of s in a plain ECDSA signature.
  var scalarSize: Int { (bits + 7) / 8 }

  /// Such as `EC-256` or `RSA-2048`.
  package var algorithm: String {
    guard let type = EVP_PKEY_get0_type_name(key.raw) else { return "unknown-\(bits)" }
    return "\(String(cString: type))-\(bits)"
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

  /// The numbers of an RSA key, big-endian and without leading zeros.
  package func rsaComponents() throws(SeshellError) -> (modulus: Bytes, exponent: Bytes) {
    guard isRSA else {
      throw SeshellError(.invalidInput, "An \(algorithm) key has no modulus; use an RSA key.")
    }
    return (try key.number("n"), try key.number("e"))
  }

  /// The first eight bytes of the SHA-256 of `der()`, which stand in for a check value.
  package func fingerprint() throws(SeshellError) -> Bytes { Bytes(try Digest.sha256.hash(der()).prefix(8)) }

  /// Whether `signature` is this key's over `message`. A malformed one is not.
  package func verify(_ signature: Bytes, of message: Bytes, scheme: SignatureScheme = .standard(.sha256))
    throws(SeshellError) -> Bool
  {
    let parameters = try scheme.parameters(for: self)
    var signature = signature
    if case .plainECDSA = scheme {
      guard signature.count == 2 * scalarSize else { return false }
      signature = try ECDSASignature.der(fromPlain: signature)
    }
    let context = try OpenSSL.require(EVP_MD_CTX_new(), "verify")
    defer {
      EVP_MD_CTX_free(context)
      ERR_clear_error()
    }
    let started = parameters.withArray { array in
      EVP_DigestVerifyInit_ex(context, nil, scheme.digest.rawValue, nil, nil, key.raw, array)
    }
    try OpenSSL.check(started, "verify")
    return EVP_DigestVerify(context, signature, signature.count, message, message.count) == 1
  }

  package static func == (left: PublicKey, right: PublicKey) -> Bool {
    defer { ERR_clear_error() }
    return EVP_PKEY_eq(left.key.raw, right.key.raw) == 1
  }
}
