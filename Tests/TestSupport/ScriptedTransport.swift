import ISO7816
import Support

/// A card that gives prepared answers in order and keeps what it was sent.
package final class ScriptedTransport: CardTransport {
  package let name = "scripted reader"
  package let atr = ATR([0x3B, 0x00])
  package let isPresent = true
  package var transmissionProtocol = TransmissionProtocol.t1
  /// The answers still to give, in hex. When they run out, the link fails.
  package var answers: [String]
  /// The commands received, in hex.
  package private(set) var sent: [String] = []
  package private(set) var isExclusive = false

  package init(_ answers: [String]) { self.answers = answers }

  package func transmit(_ command: Bytes) throws -> Bytes {
    sent.append(command.hex)
    guard !answers.isEmpty else { throw SeshellError(.transportFailure, "No answer is prepared.") }
    return try Bytes(hex: answers.removeFirst())
  }

  package func reset() {}
  package func beginExclusive() { isExclusive = true }
  package func endExclusive() { isExclusive = false }
}
