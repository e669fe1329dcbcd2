import GlobalPlatform
import ISO7816
import Support

/// A card as scripts see it: wired mode, raw mode, or a terminal's field.
package protocol ScriptCard {
  var channel: CardChannel { get }
  /// Throws if the command is not allowed here.
  func permit(_ command: CommandAPDU) throws
  func openSecureChannel(level: SecurityLevel?) throws -> SecureChannel
}

extension ScriptCard {
  package func transmit(_ command: CommandAPDU) throws -> ResponseAPDU {
    try permit(command)
    return try channel.transmit(command)
  }

  /// Sends a command as short ones, all but the last with the chaining bit (ISO/IEC 7816-4, 5.3.3).
  /// Each is protected on its own. The first that the card refuses ends the chain.
  func transmitChain(_ whole: CommandAPDU) throws -> ResponseAPDU {
    try permit(whole)
    return try channel.link.exclusively {
      let size = channel.capacity
      var rest = whole.data[...]
      while rest.count > size {
        let response = try transmit(whole.leadingLink(with: rest.prefix(size)))
        guard response.status.isSuccess else { return response }
        rest = rest.dropFirst(size)
      }
      return try transmit(whole.lastLink(with: rest))
    }
  }
}

extension CommandAPDU {
  /// Set in the class byte of every command of a chain but the last.
  static let chainingBit: UInt8 = 0x10
  /// What an Le of 00 stands for in a short command.
  static let longestShortAnswer = 256

  fileprivate func leadingLink(with part: ArraySlice<UInt8>) throws -> CommandAPDU {
    try CommandAPDU(
      cla: cla | Self.chainingBit, ins: ins, p1: p1, p2: p2, data: Bytes(part), expectedLength: nil)
  }

  fileprivate func lastLink(with part: ArraySlice<UInt8>) throws -> CommandAPDU {
    let length = expectedLength.map { min($0, Self.longestShortAnswer) }
    return try CommandAPDU(cla: cla, ins: ins, p1: p1, p2: p2, data: Bytes(part), expectedLength: length)
  }
}
