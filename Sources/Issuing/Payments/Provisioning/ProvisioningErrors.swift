import Support

extension ErrorCode {
  /// The wallet's certificates do not lead to the root, or the leaf is not one to encrypt cards to.
  package static let untrustedChain = ErrorCode("untrustedChain", .refusal)
  package static let tamperedCiphertext = ErrorCode("tamperedCiphertext", .refusal)
  /// The wallet's server did not issue the nonce, or did so for another element.
  package static let unknownNonce = ErrorCode("unknownNonce", .refusal)
  package static let staleNonce = ErrorCode("staleNonce", .refusal)
  package static let reusedNonce = ErrorCode("reusedNonce", .refusal)
  package static let badNonceSignature = ErrorCode("badNonceSignature", .refusal)
  package static let unknownAccount = ErrorCode("unknownAccount", .refusal)
  package static let alreadyProvisioned = ErrorCode("alreadyProvisioned", .refusal)
  /// The path does not allow what was asked for, such as promoting orange.
  package static let pathNotAllowed = ErrorCode("pathNotAllowed", .refusal)
  package static let wrongCode = ErrorCode("wrongCode", .refusal)
}
