import ISO7816
import Support

/// MANAGE CHANNEL (GlobalPlatform 2.3.1, 11.7).
extension CardChannel {
  /// MANAGE CHANNEL's P1.
  private static let closeChannel: UInt8 = 0x80

  /// Has the card open a logical channel, which becomes the current one.
  package func openLogicalChannel() throws -> Int {
    let command = try CommandAPDU(
      cla: ClassByte.interindustry, ins: InstructionCode.manageChannel, expectedLength: 1)
    let answer = try transmit(command).accepted("to open a logical channel")
    guard answer.count == 1, let number = answer.first.map(Int.init), (1...19).contains(number) else {
      throw SeshellError(
        .invalidResponse, "The card named \(answer.hex) as the new logical channel, which is not 01 to 13.")
    }
    forget(number)
    use(number)
    return number
  }

  /// Closes channel `number`, 1 to 19. If it was the current one, the basic channel takes its place.
  package func closeLogicalChannel(_ number: Int) throws {
    defer { forget(number) }
    let command = try CommandAPDU(
      cla: ClassByte.bits(ofChannel: number), ins: InstructionCode.manageChannel, p1: Self.closeChannel,
      p2: UInt8(clamping: number))
    try transmit(command).accepted("to close logical channel \(number)")
  }
}
