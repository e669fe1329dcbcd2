import COpenSSL
import Support

/// A handle on an EC or RSA private key, which signs and agrees on secrets.
package struct PrivateKey: Sendable {
  let key: KeyPointer

  package init(generating curve: Curve) throws(SeshellError) {
    key = try OpenSSL.require(KeyPointer(shim_generate_ec(curve.rawValue)), "generate an EC key")
  }

  package init(generatingRSA bits: Int) throws(SeshellError) {
    key = try OpenSSL.require(KeyPointer(shim_generate_rsa(bits)), "generate an RSA key")
  }

  /// An EC key from its big-endian private scalar.
  package init(curve: Curve, scalar: Secret) throws(SeshellError) {
    let key = scalar.withBytes { bytes in
      curve.point(of: bytes).flatMap {
        KeyPointer(
          type: "EC", selection: shim_key_pair(),
          [.text("group", curve.rawValue), .integer("priv", bytes), .bytes("pub", $0)])
      }
    }
    guard let key else {
      throw SeshellError(
        .invalidInput, "A private key on \(curve.rawValue) is above 0 and below the curve's order.")
    }
    self.key = key
  }

  /// Reads unencrypted PEM or DER, as PKCS #8 or in the algorithm's traditional form.
  package init(encoded: Secret) throws(SeshellError) {
    let raw = encoded.withBytes { bytes in
      // The callback keeps OpenSSL from asking for a password on the terminal.
      bytes.decoded { d2i_AutoPrivateKey(nil, $0, $1) }
        ?? bytes.readAsPEM { PEM_read_bio_PrivateKey($0, nil, { _, _, _, _ in -1 }, nil) }
    }
    guard let key = KeyPointer(raw) else {
      throw SeshellError(
        .invalidFile,
        "That is not an unencrypted PEM or DER private key. Pipe an encrypted one through `openssl pkey`.")
    }
    ERR_clear_error()
    self.key = key
  }

  package var publicKey: PublicKey { PublicKey(key) }

  /// The key as PKCS #8 DER, for the keystore to seal.
  package func encoded() throws(SeshellError) -> Secret {
    let info = try OpenSSL.require(EVP_PKEY2PKCS8(key.raw), "encode a private key")
    defer { PKCS8_PRIV_KEY_INFO_free(info) }
    return Secret(wiping: try OpenSSL.encoded { i2d_PKCS8_PRIV_KEY_INFO(info, $0) })
  }

  /// The private scalar of an EC key, big-endian and as wide as the curve's order.
  package func scalar() throws(SeshellError) -> Secret {
    guard publicKey.isElliptic else {
      throw SeshellError(.invalidInput, "An \(publicKey.algorithm) key has no scalar; use an EC key.")
    }
    return Secret(wiping: try key.number("priv", width: publicKey.scalarSize))
  }

  package func sign(_ message: Bytes, scheme: SignatureScheme = .standard(.sha256)) throws(SeshellError)
    -> Bytes
  {
    let parameters = try scheme.parameters(for: publicKey)
    let context = try OpenSSL.require(EVP_MD_CTX_new(), "sign")
    defer { EVP_MD_CTX_free(context) }
    let started = parameters.withArray {
      EVP_DigestSignInit_ex(context, nil, scheme.digest.rawValue, nil, nil, key.raw, $0)
    }
    try OpenSSL.check(started, "sign")
    var count = Int(EVP_PKEY_get_size(key.raw))
    var signature = Bytes(repeating: 0, count: count)
    try OpenSSL.check(EVP_DigestSign(context, &signature, &count, message, message.count), "sign")
    signature.removeLast(signature.count - count)
    guard case .plainECDSA = scheme else { return signature }
    return try ECDSASignature.plain(fromDER: signature, width: publicKey.scalarSize)
  }

  /// The x coordinate of the ECDH point.
  package func sharedSecret(with peer: PublicKey) throws(SeshellError) -> Secret {
    let context = try OpenSSL.require(EVP_PKEY_CTX_new_from_pkey(nil, key.raw, nil), "run ECDH")
    defer {
      EVP_PKEY_CTX_free(context)
      ERR_clear_error()
    }
    guard EVP_PKEY_derive_init(context) > 0, EVP_PKEY_derive_set_peer(context, peer.key.raw) > 0 else {
      throw SeshellError(
        .invalidInput, "ECDH needs two keys on one curve, not \(publicKey.algorithm) and \(peer.algorithm).")
    }
    var count = 0
    try OpenSSL.check(EVP_PKEY_derive(context, nil, &count), "run ECDH")
    var secret = Bytes(repeating: 0, count: count)
    try OpenSSL.check(EVP_PKEY_derive(context, &secret, &count), "run ECDH")
    return Secret(wiping: secret)
  }
}
