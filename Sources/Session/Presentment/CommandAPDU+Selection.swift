import ISO7816

/// What tells whether a command would leave the selected application (ISO/IEC 7816-4, 11.1 and 11.2).
extension CommandAPDU {
  /// Which of the applications that fit its name a SELECT asks for.
  package enum Occurrence: UInt8 {
    case first, last, next, previous
  }

  private static let byName: UInt8 = 0x04
  private static let occurrenceBits: UInt8 = 0x03

  /// Whether it is MANAGE CHANNEL, or is for a logical channel other than the basic one.
  package var concernsOtherChannel: Bool { ins == InstructionCode.manageChannel || logicalChannel != 0 }

  /// Unlike `selectsApplication` it ignores the class, since a card may do so too.
  package var isSelectByNameInAnyClass: Bool { ins == InstructionCode.select && p1 == Self.byName }

  /// For a SELECT.
  package var occurrence: Occurrence { Occurrence(rawValue: p2 & Self.occurrenceBits) ?? .first }
}
