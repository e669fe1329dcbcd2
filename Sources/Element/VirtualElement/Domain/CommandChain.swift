import ISO7816
import JavaCardVM
import Support

/// Joins the parts of a long command, which were secured as a whole (GlobalPlatform 2.3.1, 11.1.5.1). They are
/// marked in the class byte as ISO/IEC 7816-4 does it, or for DELETE, INSTALL and PUT KEY in P1.
struct CommandChain {
  /// The commands that can be chained in P1, and the bit that says there that more is to come.
  private static let chainedInP1 = [Instruction.putKey, Instruction.delete, Instruction.install]
  private static let moreCommands: UInt8 = 0x80

  private var pending: (header: Bytes, data: Bytes)?

  /// The whole command without its logical channel, or `nil` while more is to come.
  mutating func add(_ part: CommandAPDU) throws -> CommandAPDU? {
    // P1=FF is a host that tries to replace the factory keys, and is better refused than kept waiting.
    let isMarkedInP1 =
      Self.chainedInP1.contains(part.ins) && part.p1 & Self.moreCommands != 0
      && part.p1 != KeySet.factoryVersion
    let cla = part.cla & ~(ClassByte.chaining | ClassByte.logicalChannel)
    let p1 = isMarkedInP1 ? part.p1 & ~Self.moreCommands : part.p1
    let header = [cla, part.ins, p1, part.p2]
    let earlier = pending ?? (header, [])
    pending = nil
    guard earlier.header == header else {
      throw Refusal(.conditionsNotSatisfied, "A chain of commands was broken off.")
    }
    let data = earlier.data + part.data
    guard data.count <= 0xFFFF else { throw Refusal(.wrongParameters, "The chain of commands is too long.") }
    if isMarkedInP1 || part.cla & ClassByte.chaining != 0 {
      pending = (header, data)
      return nil
    }
    return try CommandAPDU(
      cla: cla, ins: part.ins, p1: p1, p2: part.p2, data: data,
      expectedLength: part.expectedLength, extended: part.isExtended)
  }
}
