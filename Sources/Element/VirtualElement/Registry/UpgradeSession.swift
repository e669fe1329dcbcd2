import CAPFile
import ISO7816
import JavaCardVM
import Support

/// The upgrade of a load file that has begun and not ended (GlobalPlatform Amendment H). A card has at most one.
struct UpgradeSession {
  /// Coded as MANAGE ELF UPGRADE reports it.
  enum State: UInt8 {
    case noSession = 0x00
    case completed = 0x01
    case waitingForLoadFile = 0x02
    case waitingForRestore = 0x03
    case restoreFailed = 0x04
    case interruptedSaving = 0x10
    case interruptedCleanup = 0x20
    case interruptedDeletion = 0x30
    case interruptedInstall = 0x40
    case interruptedRestore = 0x50
    case interruptedConsolidation = 0x60
  }

  /// An instance that has left the registry until its load file is back.
  struct Instance {
    var entry: Application
    let module: AID
    /// Its place in the order of selection.
    let position: Int
  }

  var state = State.interruptedSaving
  let previous: UpgradedPackage
  /// The AID of the new version, which is mostly that of the old.
  let next: AID
  /// The load file's domain.
  var domain: AID
  /// Whether the new version has been given up, so that the old one is to come back.
  var isRecovering = false
  var instances: [Instance] = []

  /// The load file from which the instances are to be restored.
  var awaitedFile: AID { isRecovering ? previous.aid : next }
  var isWaitingForLoadFile: Bool { state == .waitingForLoadFile || state == .restoreFailed }
  /// Whether the old version and its instances are still on the card.
  var isSaving: Bool { [.interruptedSaving, .interruptedCleanup, .interruptedDeletion].contains(state) }

  func concerns(loadFile aid: AID) -> Bool { aid == previous.aid || aid == next }

  /// Whether the AID must stay free for the upgrade.
  func reserves(_ aid: AID) -> Bool {
    concerns(loadFile: aid) || instances.contains { instance in instance.entry.aid == aid }
  }

  mutating func followDomain(from old: AID, to new: AID) {
    if domain == old { domain = new }
    for index in instances.indices where instances[index].entry.domain == old {
      instances[index].entry.domain = new
    }
  }
}

// The stored form, which docs/formats.md describes.
extension UpgradeSession {
  var stored: Bytes {
    var bytes: Bytes = [state.rawValue, isRecovering ? 1 : 0, previous.version.major, previous.version.minor]
    bytes += [previous.aid, next, domain].flatMap(\.lengthPrefixed)
    for instance in instances {
      let entry = instance.entry
      bytes += [entry.aid, instance.module, entry.domain].flatMap(\.lengthPrefixed)
      bytes += instance.position.bigEndianBytes(2)
      bytes += entry.privileges.bytes
      bytes += [entry.lifeCycle, entry.interfaces, entry.isActivated ? 1 : 0]
      bytes += entry.updateCounter.bigEndianBytes(2)
      bytes += (entry.requestedHead?.bytes ?? []).berPrefixed
      bytes += entry.groupList.listBytes.berPrefixed
    }
    return bytes
  }

  init(stored: Bytes) throws {
    var reader = ByteReader(stored, subject: "The upgrade session", code: .invalidFile)
    guard let state = State(rawValue: try reader.byte()), state != .noSession, state != .completed else {
      throw reader.malformed("its state is unknown")
    }
    self.state = state
    isRecovering = try reader.byte() != 0
    let version = try CAPFile.Version(major: reader.byte(), minor: reader.byte())
    previous = UpgradedPackage(aid: try AID(reader.lengthPrefixed()), version: version)
    next = try AID(reader.lengthPrefixed())
    domain = try AID(reader.lengthPrefixed())
    while !reader.isAtEnd {
      let aid = try AID(reader.lengthPrefixed())
      let module = try AID(reader.lengthPrefixed())
      var entry = Application(aid: aid, loadFile: previous.aid, domain: try AID(reader.lengthPrefixed()))
      let position = Int(try reader.uint16())
      entry.privileges = Privileges(rawValue: Int(try reader.bytes(3).bigEndianValue))
      entry.lifeCycle = try reader.byte()
      entry.interfaces = try reader.byte()
      entry.isActivated = try reader.byte() != 0
      entry.updateCounter = try reader.uint16()
      let head = try reader.field()
      if !head.isEmpty { entry.requestedHead = try AID(head) }
      entry.groupList = try reader.field().aidList()
      instances.append(Instance(entry: entry, module: module, position: position))
    }
  }
}

extension CardRegistry {
  /// A card whose session cannot be read does not open.
  var upgrade: UpgradeSession? {
    get {
      guard let stored = self[.upgradeSession] else { return nil }
      return try? UpgradeSession(stored: stored)
    }
    set { self[.upgradeSession] = newValue?.stored }
  }

  /// The installed applications, and those that an upgrade will bring back.
  var presentAndSavedApplications: [Application] {
    let saved = upgrade?.instances ?? []
    return applications + saved.map(\.entry)
  }

  /// Takes a load file and its instances out. Unlike `remove`, it leaves their service names and their groups.
  mutating func setAside(loadFile: AID) {
    applications.removeAll { entry in entry.loadFile == loadFile }
    loadFileDomains[loadFile] = nil
    updateCounter &+= 1
  }

  /// Puts the session's instances back in their places, as those of the load file that it waited for.
  mutating func reinstate(_ session: UpgradeSession) {
    for instance in session.instances {
      var entry = instance.entry
      entry.loadFile = session.awaitedFile
      applications.insert(entry, at: min(instance.position, applications.count))
    }
    settleGroups(formerMembers: [])
    updateCounter &+= 1
  }
}
