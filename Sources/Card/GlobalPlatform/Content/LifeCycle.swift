import ISO7816
import Support

/// The life cycle states that a card can be moved to (GlobalPlatform 2.3.1, 5.1.1).
package enum CardLifeCycle: String, CaseIterable, Sendable {
  case initialized, secured, locked, terminated

  /// OP_READY, in which a card starts.
  package static let readyValue: UInt8 = 0x01

  package var value: UInt8 {
    switch self {
    case .initialized: 0x07
    case .secured: 0x0F
    case .locked: 0x7F
    case .terminated: 0xFF
    }
  }
}

/// SET STATUS (11.10). It needs a secure channel.
extension SecurityDomain {
  package func setCard(_ state: CardLifeCycle) throws {
    try setStatus("to become \(state)", p1: 0x80, p2: state.value, of: aid)
  }

  /// `withAssociated` takes a domain's applications along.
  package func set(_ application: AID, locked: Bool, withAssociated: Bool) throws {
    try setStatus(
      "to \(locked ? "lock" : "unlock") \(application)", p1: withAssociated ? 0x60 : 0x40,
      p2: locked ? 0x80 : 0x00, of: application)
  }

  /// Marks this supplementary domain as having all its keys, on cards that do not do so by themselves.
  package func setPersonalized() throws {
    try setStatus("to mark \(aid) as personalized", p1: 0x40, p2: 0x0F, of: aid)
  }

  private func setStatus(_ operation: String, p1: UInt8, p2: UInt8, of target: AID) throws {
    let response = try channel.transmit(CommandAPDU(cla: 0x80, ins: 0xF0, p1: p1, p2: p2, data: target.bytes))
    try response.written(operation) { "`gp list` shows the present state." }
  }
}
