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

/// The states of a domain, an application and a load file (11.1.1).
enum ContentLifeCycle {
  static let loaded: UInt8 = 0x01
  static let installed: UInt8 = 0x03
  /// Every later state has these bits too.
  static let selectable: UInt8 = 0x07
  static let personalized: UInt8 = 0x0F
  static let lockedBit: UInt8 = 0x80
}

/// What SET STATUS is about, as its P1.
private enum StatusSubject: UInt8 {
  case card = 0x80
  case application = 0x40
  case domainAndItsApplications = 0x60
}

/// SET STATUS (11.10). It needs a secure channel.
extension SecurityDomain {
  package func setCard(_ state: CardLifeCycle) throws {
    try setStatus("to become \(state)", of: .card, aid, to: state.value)
  }

  /// `withAssociated` takes a domain's applications along.
  package func set(_ application: AID, locked: Bool, withAssociated: Bool) throws {
    try setStatus(
      "to \(locked ? "lock" : "unlock") \(application)",
      of: withAssociated ? .domainAndItsApplications : .application, application,
      to: locked ? ContentLifeCycle.lockedBit : 0)
  }

  /// Marks this supplementary domain as having all its keys, on cards that do not do so by themselves.
  package func setPersonalized() throws {
    try setStatus("to mark \(aid) as personalized", of: .application, aid, to: ContentLifeCycle.personalized)
  }

  private func setStatus(_ operation: String, of subject: StatusSubject, _ target: AID, to state: UInt8)
    throws
  {
    let command = try CommandAPDU.globalPlatform(
      InstructionCode.setStatus, p1: subject.rawValue, p2: state, data: target.bytes, expectedLength: nil)
    try channel.transmit(command).written(operation) { refusal in
      refusal.advising(GlobalPlatformRemedy.listStates)
    }
  }
}
