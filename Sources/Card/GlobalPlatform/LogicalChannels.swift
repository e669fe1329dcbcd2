import ISO7816
import Support

/// MANAGE CHANNEL (GlobalPlatform 2.3.1, 11.7).
extension CardChannel {
  /// Has the card open a logical channel, which becomes the current one.
  package func openLogicalChannel() throws -> Int {
    let answer = try transmit(CommandAPDU(cla: 0x00, ins: 0x70, expectedLength: 1)).accepted(
      "to open a logical channel")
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
    let cla = number < 4 ? number : 0x40 + number - 4
    try transmit(CommandAPDU(cla: UInt8(clamping: cla), ins: 0x70, p1: 0x80, p2: UInt8(clamping: number)))
      .accepted("to close logical channel \(number)")
  }
}
