import CPKCS11
import Cryptography
import Support

/// An EC or RSA private key in a token.
package struct TokenPrivateKey: TokenKey, PrivateKeyHolder {
  package let token: Token
  package let object: String
  package let isExtractable: Bool
  package let publicKey: PublicKey
  private let handle: CK_OBJECT_HANDLE

  package init(_ object: String, in token: Token) throws(SeshellError) {
    self.token = token
    self.object = object
    handle = try token.object(object, class: CKO_PRIVATE_KEY, kind: "private key")
    isExtractable = try token.releases(handle)
    guard let publicKey = try Self.publicKey(of: handle, named: object, in: token) else {
      throw SeshellError(
        .wrongKey,
        "The token \(token.label) shows no RSA, P-256, P-384 or P-521 public key for \(object). "
          + "Store the public key in it, with the private key's ID.")
    }
    self.publicKey = publicKey
  }

  package func sign(_ message: Bytes, scheme: SignatureScheme) throws(SeshellError) -> Bytes {
    var mechanism = Mechanism(CKM_ECDSA)
    var input = message
    let names = Self.mechanisms(for: scheme.digest)
    if let curve = publicKey.curve {
      // Most tokens offer ECDSA only over a ready digest, and some refuse one longer than the curve's order.
      input = Bytes(try scheme.digest.hash(message).prefix(curve.size))
    } else if case .pss(let digest) = scheme {
      let parameters = CK_RSA_PKCS_PSS_PARAMS(
        hashAlg: names.hash, mgf: names.mask, sLen: CK_ULONG(try digest.hash([]).count))
      mechanism = Mechanism(names.pss, .native(parameters))
    } else {
      mechanism = Mechanism(names.pkcs1)
    }
    let operation = KeyOperation(
      kind: .sign, mechanism: mechanism, key: handle, input: input, capacity: 2048,
      name: "sign with \(object)")
    return try operation.run(in: token)
  }

  package func sharedSecret(with peer: PublicKey) throws(SeshellError) -> Secret {
    let peerPoint = try peer.point()
    let size = peerPoint.count / 2
    let template: Template = [
      CKA_CLASS: .native(CKO_SECRET_KEY), CKA_KEY_TYPE: .native(CKK_GENERIC_SECRET), CKA_TOKEN: .no,
      CKA_SENSITIVE: .no, CKA_EXTRACTABLE: .yes, CKA_VALUE_LEN: .native(CK_ULONG(size)),
    ]
    let operation = "run ECDH with \(object)"
    let (result, derived) = try token.call(operation) {
      [handle] functions, session -> (ReturnValue, CK_OBJECT_HANDLE) in
      var point = peerPoint
      var derived: CK_OBJECT_HANDLE = 0
      let result = point.withUnsafeMutableBufferPointer { point in
        let parameters = CK_ECDH1_DERIVE_PARAMS(
          kdf: CKD_NULL, ulSharedDataLen: 0, pSharedData: nil, ulPublicDataLen: CK_ULONG(point.count),
          pPublicData: point.baseAddress)
        return Mechanism(CKM_ECDH1_DERIVE, .native(parameters)).withPointer { mechanism in
          template.withArray { attributes, count in
            functions.C_DeriveKey?(session, mechanism, handle, attributes, count, &derived)
          }
        }
      }
      return (ReturnValue(result), derived)
    }
    try token.check(result, operation)
    defer { token.destroy(derived) }
    let secret = Secret(wiping: try token.attribute(CKA_VALUE, of: derived) ?? [])
    guard secret.count == size else {
      throw SeshellError(
        .featureUnavailable,
        "\(name) ran ECDH, but the token does not release the result. Allow that in its policy.")
    }
    return secret
  }

  /// An RSA private key shows its own modulus. An EC key's point is in a second object, tied to it by ID or label.
  private static func publicKey(of key: CK_OBJECT_HANDLE, named name: String, in token: Token)
    throws(SeshellError) -> PublicKey?
  {
    let identifier = try token.attribute(CKA_ID, of: key) ?? []
    let tie: Template = identifier.isEmpty ? [CKA_LABEL: Bytes(name.utf8)] : [CKA_ID: identifier]
    let partners = try token.objects(tie.adding([CKA_CLASS: .native(CKO_PUBLIC_KEY)]))
    let candidates = partners.count == 1 ? [key] + partners : [key]
    for object in candidates {
      if let modulus = try token.attribute(CKA_MODULUS, of: object),
        let exponent = try token.attribute(CKA_PUBLIC_EXPONENT, of: object)
      {
        return try PublicKey(modulus: modulus, exponent: exponent)
      }
      guard let point = try token.attribute(CKA_EC_POINT, of: object) else { continue }
      let parameters = try token.attribute(CKA_EC_PARAMS, of: object)
      for curve in Curve.allCases where try curve.encodedIdentifier() == parameters {
        // The standard wraps the point in an OCTET STRING, and not every token does.
        return try PublicKey(point: point.suffix(1 + 2 * curve.size))
      }
    }
    return nil
  }

  private static func mechanisms(for digest: Digest) -> (
    hash: CK_ULONG, mask: CK_ULONG, pkcs1: CK_ULONG, pss: CK_ULONG
  ) {
    switch digest {
    case .sha1: (CKM_SHA_1, CKG_MGF1_SHA1, CKM_SHA1_RSA_PKCS, CKM_SHA1_RSA_PKCS_PSS)
    case .sha224: (CKM_SHA224, CKG_MGF1_SHA224, CKM_SHA224_RSA_PKCS, CKM_SHA224_RSA_PKCS_PSS)
    case .sha256: (CKM_SHA256, CKG_MGF1_SHA256, CKM_SHA256_RSA_PKCS, CKM_SHA256_RSA_PKCS_PSS)
    case .sha384: (CKM_SHA384, CKG_MGF1_SHA384, CKM_SHA384_RSA_PKCS, CKM_SHA384_RSA_PKCS_PSS)
    case .sha512: (CKM_SHA512, CKG_MGF1_SHA512, CKM_SHA512_RSA_PKCS, CKM_SHA512_RSA_PKCS_PSS)
    }
  }
}
