import COpenSSL
import Support

/// How a signature is padded or encoded, and over which digest.
package enum SignatureScheme: Equatable, Sendable {
  /// DER ECDSA for an EC key, PKCS #1 v1.5 for an RSA key.
  case standard(Digest)
  /// RSASSA-PSS, with MGF1 over the same digest and a salt as long as it.
  case pss(Digest)
  /// ECDSA as r and then s, each as wide as the curve's order (BSI TR-03111).
  case plainECDSA(Digest)

  package var digest: Digest {
    switch self {
    case .standard(let digest), .pss(let digest), .plainECDSA(let digest): digest
    }
  }

  /// What OpenSSL needs to know beyond the digest. Throws if the scheme is not one for `key`.
  func parameters(for key: PublicKey) throws(SeshellError) -> [Parameter] {
    switch self {
    case .standard: return []
    case .plainECDSA where key.isElliptic: return []
    case .pss where key.isRSA:
      return [.text("pad-mode", "pss"), .text("mgf1-digest", digest.rawValue), .text("saltlen", "digest")]
    case .pss: throw SeshellError(.invalidInput, "PSS needs an RSA key, and this is \(key.algorithm).")
    case .plainECDSA:
      throw SeshellError(.invalidInput, "ECDSA needs an EC key, and this is \(key.algorithm).")
    }
  }
}

/// Converts between the two encodings of an ECDSA signature.
enum ECDSASignature {
  static func plain(fromDER der: Bytes, width: Int) throws(SeshellError) -> Bytes {
    let signature = try OpenSSL.require(der.decoded { d2i_ECDSA_SIG(nil, $0, $1) }, "read a signature")
    defer { ECDSA_SIG_free(signature) }
    return try Bytes(number: ECDSA_SIG_get0_r(signature), width: width)
      + Bytes(number: ECDSA_SIG_get0_s(signature), width: width)
  }

  static func der(fromPlain plain: Bytes) throws(SeshellError) -> Bytes {
    let signature = try OpenSSL.require(ECDSA_SIG_new(), "encode a signature")
    defer { ECDSA_SIG_free(signature) }
    let half = plain.count / 2
    let r = BN_bin2bn(plain, Int32(half), nil)
    let s = BN_bin2bn(Bytes(plain.suffix(half)), Int32(half), nil)
    guard ECDSA_SIG_set0(signature, r, s) == 1 else {
      BN_free(r)
      BN_free(s)
      throw OpenSSL.failure("encode a signature")
    }
    return try OpenSSL.encoded { i2d_ECDSA_SIG(signature, $0) }
  }
}
