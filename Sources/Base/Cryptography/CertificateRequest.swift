import COpenSSL
import Support

/// A signed PKCS #10 request for a certificate.
package final class CertificateRequest {
  private let raw: OpaquePointer

  /// With `asAuthority`, it asks for a certificate that may sign end-entity certificates.
  package init(for key: PrivateKey, subject: DistinguishedName, asAuthority: Bool) throws {
    func check(_ result: Int32) throws { try OpenSSL.check(result, "make a certificate request") }
    raw = try OpenSSL.require(X509_REQ_new(), "make a certificate request")
    try check(X509_REQ_set_subject_name(raw, subject.raw))
    try check(X509_REQ_set_pubkey(raw, key.publicKey.key.raw))

    var extensions: OpaquePointer?
    defer { shim_free_extensions(extensions) }
    let usage = asAuthority ? Certificate.authorityUsage : Certificate.usage(of: key.publicKey)
    for (identifier, value) in usage {
      let made = try OpenSSL.require(X509V3_EXT_conf_nid(nil, nil, identifier, value), "make an extension")
      defer { X509_EXTENSION_free(made) }
      _ = try OpenSSL.require(X509v3_add_ext(&extensions, made, -1), "add an extension")
    }
    try check(X509_REQ_add_extensions(raw, extensions))

    var signature: UnsafePointer<ASN1_BIT_STRING>?
    var algorithm: UnsafePointer<X509_ALGOR>?
    try check(X509_REQ_set_version(raw, 0))
    X509_REQ_set0_signature(raw, try OpenSSL.require(ASN1_BIT_STRING_new(), "make a certificate request"))
    X509_REQ_get0_signature(raw, &signature, &algorithm)
    try key.signStructure(algorithms: [algorithm], signature: signature) { i2d_re_X509_REQ_tbs(raw, $0) }
  }

  deinit { X509_REQ_free(raw) }

  package static func isRequest(der: Bytes) -> Bool {
    let parsed = der.decoded { d2i_X509_REQ(nil, $0, $1) }
    defer {
      X509_REQ_free(parsed)
      ERR_clear_error()
    }
    return parsed != nil
  }

  package func der() throws(SeshellError) -> Bytes { try OpenSSL.encoded { i2d_X509_REQ(raw, $0) } }

  package func pem() throws(SeshellError) -> String { try OpenSSL.text { PEM_write_bio_X509_REQ($0, raw) } }
}

extension PrivateKey {
  /// Fills in the algorithm and signature fields of a certificate or a request, whose signed part `encode` gives.
  ///
  /// `X509_sign` cannot use a key in a token unless OpenSSL has a PKCS#11 provider, which Debian 12 lacks.
  func signStructure(
    algorithms: [UnsafePointer<X509_ALGOR>?], signature: UnsafePointer<ASN1_BIT_STRING>?,
    encode: (UnsafeMutablePointer<UnsafeMutablePointer<UInt8>?>) -> Int32
  ) throws(SeshellError) {
    // RFC 5758 leaves ECDSA's parameters out; RFC 4055 makes RSA's NULL.
    let identifier = publicKey.isElliptic ? NID_ecdsa_with_SHA256 : NID_sha256WithRSAEncryption
    let parameters = publicKey.isElliptic ? V_ASN1_UNDEF : V_ASN1_NULL
    for algorithm in algorithms {
      try OpenSSL.check(
        X509_ALGOR_set0(UnsafeMutablePointer(mutating: algorithm), OBJ_nid2obj(identifier), parameters, nil),
        "sign")
    }
    let value = try sign(OpenSSL.encoded(encode))
    let field = try OpenSSL.require(UnsafeMutablePointer(mutating: signature), "sign")
    try OpenSSL.check(ASN1_STRING_set(field, value, Int32(value.count)), "sign")
    // Without this, trailing zero bits of the signature would be encoded as unused.
    field.pointee.flags = Int(ASN1_STRING_FLAG_BITS_LEFT)
  }
}
