import Support

extension ErrorCode {
  // MARK: The issuer's refusals

  /// The cryptogram is not the card's over this data.
  package static let wrongCryptogram = ErrorCode("wrongCryptogram", .refusal)
  /// The issuer has accepted this card's counter value before.
  package static let replayedTransaction = ErrorCode("replayedTransaction", .refusal)
  /// The cryptogram is genuine, and the payment is not one to approve.
  package static let transactionDeclined = ErrorCode("transactionDeclined", .refusal)

  // MARK: QR payments, named as in Thales's NFC Wallet SDK

  /// The session is presenting a credential, or is in raw mode.
  package static let sessionInProgress = ErrorCode("sessionInProgress", .refusal)
  /// The credential's bundle makes no QR payments.
  package static let unsupportedPaymentType = ErrorCode("unsupportedPaymentType", .refusal)
  package static let invalidQRInputData = ErrorCode("invalidQRInputData", .usage)
  /// The card gave no cryptogram; its status word says why.
  package static let qrPaymentFailed = ErrorCode("qrPaymentFailed", .refusal)
  /// The key by which this keystore arms the card is missing, or is no longer the card's.
  package static let authenticationKeyInvalidated = ErrorCode("authenticationKeyInvalidated", .key)
}
