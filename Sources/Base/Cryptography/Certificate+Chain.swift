import COpenSSL
import FoundationEssentials
import Support

extension Certificate {
  /// Why a chain does not hold.
  package struct ChainFailure: Error {
    /// Of the certificate at fault; the leaf is 0.
    package let position: Int
    package let reason: String
    package let isAboutDates: Bool
  }

  /// The path from this certificate to one of `anchors` at `date`, both ends included; or throws `ChainFailure`.
  ///
  /// An anchor is trusted as it stands, even when another signed it. Keys and digests need 112 bits of strength.
  /// - Parameter understood: The object identifier of a critical extension that the caller checks on this leaf.
  package func path(
    to anchors: [Certificate], through others: [Certificate], at date: Date, understood: String
  )
    throws -> [Certificate]
  {
    let action = "verify a certificate chain"
    let store = X509_STORE_new()
    let context = X509_STORE_CTX_new()
    var untrusted: OpaquePointer?
    defer {
      X509_STORE_CTX_free(context)
      X509_STORE_free(store)
      shim_free_certificates(untrusted)
      ERR_clear_error()
    }
    untrusted = try OpenSSL.require(OPENSSL_sk_new_null(), action)
    for other in others {
      try OpenSSL.check(X509_add_cert(untrusted, other.raw, X509_ADD_FLAG_UP_REF), action)
    }
    for anchor in anchors { try OpenSSL.check(X509_STORE_add_cert(store, anchor.raw), action) }
    try OpenSSL.check(X509_STORE_CTX_init(OpenSSL.require(context, action), store, raw, untrusted), action)
    // OpenSSL can only ignore all unknown critical extensions or none, so they are checked below.
    X509_STORE_CTX_set_flags(context, UInt(X509_V_FLAG_PARTIAL_CHAIN | X509_V_FLAG_IGNORE_CRITICAL))
    X509_STORE_CTX_set_time(context, 0, Int(date.timeIntervalSince1970))
    X509_VERIFY_PARAM_set_auth_level(X509_STORE_CTX_get0_param(context), 2)
    guard X509_verify_cert(context) == 1 else {
      let error = X509_STORE_CTX_get_error(context)
      throw ChainFailure(
        position: Int(X509_STORE_CTX_get_error_depth(context)),
        reason: String(cString: X509_verify_cert_error_string(Int(error))),
        isAboutDates: error == X509_V_ERR_CERT_HAS_EXPIRED || error == X509_V_ERR_CERT_NOT_YET_VALID)
    }
    let built = try OpenSSL.require(X509_STORE_CTX_get1_chain(context), action)
    defer { shim_free_certificates(built) }
    var path: [Certificate] = []
    while let next = shim_shift_certificate(built) { path.append(Certificate(owning: next)) }
    for (position, certificate) in path.enumerated() {
      let strange = certificate.criticalExtensions.first { critical in
        !critical.isKnown && (position > 0 || critical.identifier != understood)
      }
      guard let strange else { continue }
      throw ChainFailure(
        position: position, reason: "unknown critical extension \(strange.identifier)", isAboutDates: false)
    }
    return path
  }

  /// Each by its dotted object identifier, and whether OpenSSL checks it.
  package var criticalExtensions: [(identifier: String, isKnown: Bool)] {
    let all = (0..<X509_get_ext_count(raw)).map { X509_get_ext(raw, $0) }
    return all.filter { X509_EXTENSION_get_critical($0) == 1 }.map { found in
      var text = [CChar](repeating: 0, count: 128)
      OBJ_obj2txt(&text, Int32(text.count), X509_EXTENSION_get_object(found), 1)
      let identifier = String(decoding: text.prefix { $0 != 0 }.map(UInt8.init), as: UTF8.self)
      return (identifier, X509_supported_extension(found) == 1)
    }
  }

  /// Both are true of a certificate that states no key usage.
  package var allowsKeyEncipherment: Bool { X509_get_key_usage(raw) & UInt32(KU_KEY_ENCIPHERMENT) != 0 }
  package var allowsKeyAgreement: Bool { X509_get_key_usage(raw) & UInt32(KU_KEY_AGREEMENT) != 0 }

  /// Such as `Jun  8 17:19:45 2020 GMT to Jul  8 17:19:45 2022 GMT`.
  package func validityText() throws(SeshellError) -> String {
    try OpenSSL.text { ASN1_TIME_print($0, X509_get0_notBefore(raw)) } + " to "
      + OpenSSL.text { ASN1_TIME_print($0, X509_get0_notAfter(raw)) }
  }
}
