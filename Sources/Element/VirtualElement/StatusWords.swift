import ISO7816

// The status words that the card answers with, beyond the common ones.
extension StatusWord {
  static let channelAlreadyClosed = StatusWord(0x6200)
  /// An upgrade has ended with the old version.
  static let upgradeRecovered = StatusWord(0x6200)
  static let upgradeLacksModule = StatusWord(0x6202)
  static let upgradeNotRestored = StatusWord(0x6203)
  static let wrongHostCryptogram = StatusWord(0x6300)
  static let failedForSomeApplications = StatusWord(0x6320)
  static let certificateNotVerified = StatusWord(0x6600)
  static let certificateNotInAllowlist = StatusWord(0x6640)
  static let secureMessagingNotSupported = StatusWord(0x6882)
  static let certificateFormatNotSupported = StatusWord(0x6A87)

  /// `61xx`, where `00` stands for 256 or more.
  static func bytesRemaining(_ count: Int) -> StatusWord {
    StatusWord(0x6100 | UInt16(min(count, 256) & 0xFF))
  }

  /// `6Cxx`.
  static func wrongLe(available count: Int) -> StatusWord { StatusWord(0x6C00 | UInt16(count & 0xFF)) }
}
