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
    // Cards take points uncompressed, whatever form the file had.
    if PublicKey(key).isElliptic { EVP_PKEY_set_utf8_string_param(key.raw, "point-format", "uncompressed") }
    self.key = key
  }

  package var publicKey: PublicKey { PublicKey(key) }

  /// The key as PKCS #8 DER, for the keystore to seal.
  package func encoded() throws(SeshellError) -> Secret {
    let info = try OpenSSL.require(EVP_PKEY2PKCS8(key.raw), "encode a private key")
    defer { PKCS8_PRIV_KEY_INFO_free(info) }
    return Secret(wiping: try OpenSSL.encoded { i2d_PKCS8_PRIV_KEY_INFO(info, $0) })
  }

  /// A DER ECDSA or a PKCS #1 v1.5 signature over the SHA-256 of `message`.
  package func sign(_ message: Bytes) throws(SeshellError) -> Bytes {
    let context = try OpenSSL.require(EVP_MD_CTX_new(), "sign")
    defer { EVP_MD_CTX_free(context) }
    try OpenSSL.check(EVP_DigestSignInit_ex(context, nil, "SHA256", nil, nil, key.raw, nil), "sign")
    var count = Int(EVP_PKEY_get_size(key.raw))
    var signature = Bytes(repeating: 0, count: count)
    try OpenSSL.check(EVP_DigestSign(context, &signature, &count, message, message.count), "sign")
    return Bytes(signature[..<count])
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
