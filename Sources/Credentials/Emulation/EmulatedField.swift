import ISO7816
import Support

/// The card that a terminal meets during emulation: the presented credential and nothing else.
///
/// Without this filter a terminal would reach other credentials, and over a relayed wire the issuer domain.
final class EmulatedField: CardTransport {
  let name = "the field"
  /// What PC/SC makes of an ISO/IEC 14443-4 card with no historical bytes.
  let atr = ATR([0x3B, 0x80, 0x80, 0x01, 0x01])
  let transmissionProtocol = TransmissionProtocol.t1
  /// False once the emulation has ended.
  var isPresent = true

  private let instances: [AID]
  private let send: (CommandAPDU) throws -> ResponseAPDU
  private let deselect: () throws -> Void
  private let onChange: (_ isFieldPresent: Bool) -> Void
  private var selected: Int?
  private var isPowered = false

  init(
    instances: [AID], send: @escaping (CommandAPDU) throws -> ResponseAPDU,
    deselect: @escaping () throws -> Void,
    onChange: @escaping (Bool) -> Void
  ) {
    self.instances = instances
    self.send = send
    self.deselect = deselect
    self.onChange = onChange
  }

  func transmit(_ command: Bytes) throws -> Bytes {
    guard isPresent else {
      throw SeshellError(.invalidSessionState, "Card emulation has ended. Use `emulate` again.")
    }
    if !isPowered {
      isPowered = true
      onChange(true)
    }
    guard let command = try? CommandAPDU(bytes: command) else {
      return ResponseAPDU(status: .wrongLength).bytes
    }
    return try route(command).bytes
  }

  /// The field going away, which is not a reset of the element.
  func reset() throws {
    guard isPowered else { return }
    (isPowered, selected) = (false, nil)
    onChange(false)
    try deselect()
  }

  // The session has the card to itself for as long as it emulates.
  func beginExclusive() {}
  func endExclusive() {}

  private func route(_ command: CommandAPDU) throws -> ResponseAPDU {
    guard command.logicalChannel == 0, command.ins != 0x70 else {
      return ResponseAPDU(status: StatusWord(0x6881))
    }
    guard command.ins == 0xA4, command.p1 == 0x04 else {
      return selected == nil ? ResponseAPDU(status: StatusWord(0x6999)) : try send(command)
    }
    let start = command.p2 & 0x03 == 0x02 ? selected.map { $0 + 1 } ?? 0 : 0
    guard
      let match = instances.indices.dropFirst(start).first(where: {
        instances[$0].bytes.starts(with: command.data)
      })
    else { return ResponseAPDU(status: .notFound) }
    let response = try send(.select(instances[match].bytes))
    selected = response.status.isCompleted ? match : nil
    return response
  }
}
