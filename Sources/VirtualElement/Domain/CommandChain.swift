import ISO7816
import JavaCardVM
import Support

/// Joins the parts of a long command, which were secured as a whole (GlobalPlatform 2.3.1, 11.1.5.1). They are
/// marked in the class byte as ISO/IEC 7816-4 does it, or for DELETE, INSTALL and PUT KEY in P1.
struct CommandChain {
  private var pending: (header: Bytes, data: Bytes)?

  /// The whole command without its logical channel, or `nil` while more is to come.
  mutating func add(_ part: CommandAPDU) throws -> CommandAPDU? {
    // P1=FF is a host that tries to replace the factory keys, and is better refused than kept waiting.
    let isMarkedInP1 = [0xD8, 0xE4, 0xE6].contains(part.ins) && (0x80...0xFE).contains(part.p1)
    let header = [part.cla & ~0x13, part.ins, isMarkedInP1 ? part.p1 & 0x7F : part.p1, part.p2]
    let earlier = pending ?? (header, [])
    pending = nil
    guard earlier.header == header else {
      throw Refusal(.conditionsNotSatisfied, "A chain of commands was broken off.")
    }
    let data = earlier.data + part.data
    guard data.count <= 0xFFFF else { throw Refusal(.wrongParameters, "The chain of commands is too long.") }
    if isMarkedInP1 || part.cla & 0x10 != 0 {
      pending = (header, data)
      return nil
    }
    return try CommandAPDU(
      cla: header[0], ins: header[1], p1: header[2], p2: header[3], data: data,
      expectedLength: part.expectedLength, extended: part.isExtended)
  }
}
