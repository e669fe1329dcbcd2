import Support

/// The value of object 9F10: a length, the key index, the cryptogram version, four bytes of the card's
/// verification results, and after one more length the issuer's own data.
struct IssuerApplicationData {
  static let sizes: ClosedRange<Int> = 7...32

  private static let cryptogramTypeBits: UInt8 = 0xF0
  /// The first GENERATE AC returned an ARQC, and there has been no second.
  private static let onlineRequest: UInt8 = 0xA0
  private static let holderVerified: UInt8 = 0x04
  private static let verificationRequired: UInt8 = 0x08

  let keyIndex: UInt8
  let cryptogramVersion: UInt8
  let isOnlineRequest: Bool
  let holderVerification: HolderVerification
  let channel: CardTransaction.Channel
  let discretionaryData: Bytes

  /// `bytes` must have one of `sizes`.
  init(_ bytes: Bytes) {
    keyIndex = bytes[1]
    cryptogramVersion = bytes[2]
    isOnlineRequest = bytes[4] & Self.cryptogramTypeBits == Self.onlineRequest
    holderVerification = HolderVerification(
      isVerified: bytes[4] & Self.holderVerified != 0, isRequired: bytes[5] & Self.verificationRequired != 0)
    switch bytes[6] {
    case 1: channel = .qr
    case 2: channel = .web
    default: channel = .terminal
    }
    discretionaryData = Bytes(bytes.dropFirst(8))
  }
}
