/// The values and bits of CLA (ISO/IEC 7816-4, 5.4.1; GlobalPlatform 2.3.1, 11.1.4).
///
/// Logical channels 0 to 3 use the first coding, and 4 to 19 the further one.
package enum ClassByte {
  package static let interindustry: UInt8 = 0x00
  /// As a whole value, GlobalPlatform's class on the basic channel.
  package static let proprietary: UInt8 = 0x80
  /// PC/SC's commands for the reader itself.
  package static let reader: UInt8 = 0xFF
  package static let furtherCoding: UInt8 = 0x40
  package static let chaining: UInt8 = 0x10
  /// In the first coding, GlobalPlatform's secure messaging and ISO's.
  package static let secureMessagingBits: UInt8 = 0x0C
  /// In the first coding, GlobalPlatform's alone.
  package static let secureMessaging: UInt8 = 0x04
  package static let furtherSecureMessaging: UInt8 = 0x20
  package static let channelBits: UInt8 = 0x03
  package static let furtherChannelBits: UInt8 = 0x0F
  package static let firstFurtherChannel = 4

  /// The bits that name a logical channel, 0 to 19.
  package static func bits(ofChannel number: Int) -> UInt8 {
    guard number >= firstFurtherChannel else { return UInt8(clamping: number) }
    return furtherCoding | UInt8(clamping: number - firstFurtherChannel)
  }
}

extension CommandAPDU {
  package var hasProprietaryClass: Bool { cla & ClassByte.proprietary != 0 }
  package var hasFurtherClass: Bool { cla & ClassByte.furtherCoding != 0 }

  /// The logical channel that the class byte names, 0 to 19.
  package var logicalChannel: Int {
    guard hasFurtherClass else { return Int(cla & ClassByte.channelBits) }
    return ClassByte.firstFurtherChannel + Int(cla & ClassByte.furtherChannelBits)
  }

  /// The bit by which this class byte would announce GlobalPlatform's secure messaging.
  package var secureMessagingBit: UInt8 {
    hasFurtherClass ? ClassByte.furtherSecureMessaging : ClassByte.secureMessaging
  }

  /// Whether the class byte announces secure messaging of any kind.
  package var isProtected: Bool {
    let bits = hasFurtherClass ? ClassByte.furtherSecureMessaging : ClassByte.secureMessagingBits
    return cla & bits != 0
  }

  /// Whether it is for the reader or, as MANAGE CHANNEL is, for the card itself.
  package var bypassesApplications: Bool {
    cla == ClassByte.reader || (!hasProprietaryClass && ins == InstructionCode.manageChannel)
  }
}
