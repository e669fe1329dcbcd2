import ISO7816
import Support

extension CommandAPDU {
  /// A command of GlobalPlatform's class, which by default asks for all of its answer.
  static func globalPlatform(
    _ ins: UInt8, p1: UInt8, p2: UInt8, data: Bytes = [], expectedLength: Int? = 256, extended: Bool = false
  ) throws(SeshellError) -> CommandAPDU {
    try CommandAPDU(
      cla: ClassByte.proprietary, ins: ins, p1: p1, p2: p2, data: data, expectedLength: expectedLength,
      extended: extended)
  }

  /// The bit of P1 by which a block of a cut command announces another (GlobalPlatform 2.3.1, 11.1.5.1).
  static let moreBlocks: UInt8 = 0x80

  /// Whether this is a block of INSTALL, DELETE or PUT KEY that more follow.
  package var announcesMoreBlocks: Bool {
    let canBeCut = [InstructionCode.install, InstructionCode.delete, InstructionCode.putKey].contains(ins)
    return canBeCut && p1 & Self.moreBlocks != 0
  }
}
