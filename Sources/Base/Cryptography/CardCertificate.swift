import COpenSSL
import Support

/// An X.509 certificate as a card checks it: against a bare public key, and with no clock.
package final class CardCertificate {
  private let raw: OpaquePointer

  package init?(der: Bytes) {
    defer { ERR_clear_error() }
    guard let raw = der.decoded({ d2i_X509(nil, $0, $1) }) else { return nil }
    self.raw = raw
  }

  deinit { X509_free(raw) }

  package var publicKey: PublicKey? { KeyPointer(X509_get_pubkey(raw)).map(PublicKey.init) }

  /// The magnitude, big-endian.
  package var serialNumber: Bytes { Self.bytes(of: X509_get0_serialNumber(raw)) ?? [] }

  package var authorityKeyIdentifier: Bytes? { Self.bytes(of: X509_get0_authority_key_id(raw)) }

  /// A certificate that names no key usage allows any.
  package var allowsKeyAgreement: Bool { X509_get_key_usage(raw) & UInt32(KU_KEY_AGREEMENT) != 0 }

  /// Whether its basic constraints and key usage let it sign certificates.
  package var isAuthority: Bool { X509_check_ca(raw) == 1 }

  package func isSigned(by key: PublicKey) -> Bool {
    defer { ERR_clear_error() }
    return X509_verify(raw, key.key.raw) == 1
  }

  private static func bytes(of string: UnsafePointer<ASN1_STRING>?) -> Bytes? {
    string.map(Bytes.init(asn1String:))
  }
}
