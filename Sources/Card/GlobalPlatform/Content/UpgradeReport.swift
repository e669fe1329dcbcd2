import ISO7816
import Support

/// Where the upgrade of a load file stands (GlobalPlatform Amendment H). A card may give a value that has no name.
package struct UpgradeState: RawRepresentable, Hashable, Sendable, CustomStringConvertible {
  package let rawValue: UInt8

  package init(rawValue: UInt8) { self.rawValue = rawValue }

  package static let noSession = UpgradeState(rawValue: 0x00)
  package static let completed = UpgradeState(rawValue: 0x01)
  package static let waitingForLoadFile = UpgradeState(rawValue: 0x02)
  package static let waitingForRestore = UpgradeState(rawValue: 0x03)
  package static let restoreFailed = UpgradeState(rawValue: 0x04)
  package static let interruptedSaving = UpgradeState(rawValue: 0x10)
  package static let interruptedCleanup = UpgradeState(rawValue: 0x20)
  package static let interruptedDeletion = UpgradeState(rawValue: 0x30)
  package static let interruptedInstall = UpgradeState(rawValue: 0x40)
  package static let interruptedRestore = UpgradeState(rawValue: 0x50)
  package static let interruptedConsolidation = UpgradeState(rawValue: 0x60)

  /// Whether a session is open, so that no other can start.
  package var isUnderWay: Bool { self != .noSession && self != .completed }

  package var description: String {
    switch self {
    case .noSession: "no upgrade"
    case .completed: "completed"
    case .waitingForLoadFile: "waiting for the load file"
    case .waitingForRestore: "waiting to restore"
    case .restoreFailed: "restoring failed"
    case .interruptedSaving: "interrupted while saving"
    case .interruptedCleanup: "interrupted while cleaning up"
    case .interruptedDeletion: "interrupted while deleting"
    case .interruptedInstall: "interrupted while installing"
    case .interruptedRestore: "interrupted while restoring"
    case .interruptedConsolidation: "interrupted while consolidating"
    default: "state \(rawValue.hex)"
    }
  }
}

/// The answer to MANAGE ELF UPGRADE.
package struct UpgradeReport: Equatable, Sendable {
  /// Why the card did not end up with the new version. The raw value is the status word.
  package enum Warning: UInt16, Sendable {
    /// The session is complete, with the old version.
    case recovered = 0x6200
    /// The new version lacks the module of an instance, and the card waits for the old one.
    case moduleMissing = 0x6202
    /// An `install` or `onRestore` failed, and the card waits for the old version.
    case restoreFailed = 0x6203
  }

  /// Holds a request, and the session's information in the answer.
  static let templateTag: UInt32 = 0xA1
  private static let stateTag: UInt32 = 0x90

  package let state: UpgradeState
  /// The load file that the session is about, if the card names it.
  package let loadFile: AID?
  package let warning: Warning?

  /// Reads a confirmation, which is passed over, and then the session's information. Each has a BER length.
  init(_ data: Bytes, warning: Warning?) throws(SeshellError) {
    var reader = ByteReader(data, subject: "The answer to MANAGE ELF UPGRADE", code: .invalidResponse)
    _ = try reader.bytes(reader.berLength())
    let information = try reader.bytes(reader.berLength())
    guard let template = TLV.find(Self.templateTag, in: information),
      let value = TLV.find(Self.stateTag, in: template), value.count == 1
    else { throw reader.malformed("it has no state") }
    state = UpgradeState(rawValue: value[0])
    self.warning = warning
    guard let name = TLV.find(Tag.aid, in: template) else {
      loadFile = nil
      return
    }
    guard let aid = try? AID(name) else {
      throw reader.malformed("the load file's AID has \(name.count) bytes")
    }
    loadFile = aid
  }
}
