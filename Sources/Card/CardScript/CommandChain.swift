import GlobalPlatform
import ISO7816
import Scripting
import Support

extension ScriptCard {
  /// Sends a command as short ones, all but the last with the chaining bit (ISO/IEC 7816-4, 5.3.3).
  /// Each is protected on its own. The first that the card refuses ends the chain.
  func transmitChain(_ whole: CommandAPDU) throws -> ResponseAPDU {
    func link(_ data: ArraySlice<UInt8>, isLast: Bool) throws -> CommandAPDU {
      try CommandAPDU(
        cla: whole.cla | (isLast ? 0 : 0x10), ins: whole.ins, p1: whole.p1, p2: whole.p2, data: Bytes(data),
        expectedLength: isLast ? whole.expectedLength.map { min($0, 256) } : nil)
    }
    try permit(whole)
    return try channel.link.exclusively {
      let size = channel.capacity
      var rest = whole.data[...]
      while rest.count > size {
        let response = try transmit(link(rest.prefix(size), isLast: false))
        guard response.status.isSuccess else { return response }
        rest = rest.dropFirst(size)
      }
      return try transmit(link(rest, isLast: true))
    }
  }
}
