import ISO7816
import JavaCardVM
import Support

extension IssuerDomain {
  /// INSTALL (GlobalPlatform 2.3.1, 11.5).
  func install(_ command: CommandAPDU) throws {
    guard command.p2 == 0 else { throw Refusal(.wrongParameters) }
    switch command.p1 {
    case 0x02: try beginLoad(command.data)
    case 0x04, 0x0C: try instantiate(command.data, makeSelectable: command.p1 == 0x0C)
    case 0x08: try makeSelectable(command.data)
    case 0x20: try beginPersonalization(command.data)
    default: throw Refusal(.wrongParameters)
    }
  }

  /// DELETE (11.2).
  func delete(_ command: CommandAPDU) throws {
    guard command.p1 == 0 else { throw Refusal(.wrongParameters) }
    let objects = try command.data.objects()
    if objects.first?.tag == 0xD0 || objects.first?.tag == 0xD2 { return try deleteKeys(objects) }
    guard command.p2 & 0x7F == 0 else { throw Refusal(.wrongParameters) }
    guard objects.count == 1, let aid = try? AID(objects[tag: 0x4F] ?? []) else { throw Refusal(.wrongData) }
    guard !card.builtIn.contains(where: { $0.aid == aid || $0.loadFile == aid }) else {
      throw Refusal(.conditionsNotSatisfied, "It is part of the card.")
    }
    let channel = card.channel(of: session)
    if registry.application(aid.bytes) != nil {
      try card.machine.deleteApplet(aid, on: channel)
    } else {
      try card.machine.deletePackage(aid, includingApplets: command.p2 == 0x80, on: channel)
    }
    let count = registry.applications.count
    registry.applications.removeAll { $0.aid == aid || $0.loadFile == aid }
    registry.updateCounter &+= UInt16(truncatingIfNeeded: count - registry.applications.count)
  }

  private func instantiate(_ data: Bytes, makeSelectable: Bool) throws {
    let (loadFile, module, aid, privileges, parameters) = try parse(data) { reader in
      let fields = try (
        reader.aid(), reader.aid(), reader.aid(), reader.lengthPrefixed(), reader.field().objects()
      )
      try reader.emptyField("token")
      return fields
    }
    guard let own = parameters[tag: 0xC9] else { throw Refusal(.wrongData, "The parameters lack tag C9.") }
    guard !isInUse(aid) else { throw Refusal(.conditionsNotSatisfied, "The AID is in use.") }
    var entry = Application(aid: aid, loadFile: loadFile, privileges: try grant(privileges))
    if makeSelectable {
      entry.lifeCycle = Application.selectable
    } else {
      entry.privileges.remove(.cardReset)
    }
    try applyContactless(parameters, to: &entry)
    // The applet's view of the command (A.1).
    let arguments =
      aid.lengthPrefixed + [UInt8(privileges.count)] + privileges + [UInt8(clamping: own.count)] + own
    try card.machine.install(
      module, from: loadFile, as: aid, parameters: arguments, on: card.channel(of: session))
    registry.applications.append(entry)
    registry.updateCounter &+= 1
  }

  private func makeSelectable(_ data: Bytes) throws {
    let (found, privileges, parameters) = try parseForApplication(data)
    var entry = found
    guard entry.lifeCycle == Application.installed else { throw Refusal(.conditionsNotSatisfied) }
    entry.lifeCycle = Application.selectable
    // Of the privileges, only Card Reset is given at this step (11.5.2.3.3).
    entry.privileges.formUnion(try grant(privileges).intersection(.cardReset))
    try applyContactless(parameters, to: &entry)
    registry.update(entry.aid) { $0 = entry }
  }

  private func beginPersonalization(_ data: Bytes) throws {
    (session.personalizing, session.nextStoreBlock) = (nil, 0)
    let (entry, privileges, parameters) = try parseForApplication(data)
    guard privileges.isEmpty, parameters.isEmpty else { throw Refusal(.wrongData) }
    guard !entry.isLocked, card.machine.acceptsPersonalization(entry.aid) else {
      throw Refusal(
        .conditionsNotSatisfied,
        "The applet is locked, or implements neither Application nor Personalization.")
    }
    session.personalizing = entry.aid
  }

  /// The form of INSTALL that names only an application.
  private func parseForApplication(_ data: Bytes) throws -> (
    Application, privileges: Bytes, parameters: [TLV]
  ) {
    let (aid, privileges, parameters) = try parse(data) { reader in
      try reader.emptyField("load file")
      try reader.emptyField("module")
      let fields = try (reader.aid(), reader.lengthPrefixed(), reader.field().objects())
      try reader.emptyField("token")
      return fields
    }
    guard let entry = registry.application(aid.bytes) else { throw Refusal(.referencedDataNotFound) }
    return (entry, privileges, parameters)
  }

  private func grant(_ bytes: Bytes) throws -> Privileges {
    let privileges = Privileges(rawValue: Int((bytes + [0, 0, 0]).prefix(3).bigEndianValue))
    guard bytes.count == 1 || bytes.count == 3, Privileges.grantable.isSuperset(of: privileges) else {
      throw Refusal(.wrongData, "The card cannot grant those privileges.")
    }
    guard
      !privileges.contains(.cardReset)
        || !registry.applications.contains(where: { $0.privileges.contains(.cardReset) })
    else { throw Refusal(.conditionsNotSatisfied, "Another applet has the Card Reset privilege.") }
    return privileges
  }

  /// Reads the contactless parameters inside tag EF (Amendment C, 11.2).
  private func applyContactless(_ parameters: [TLV], to entry: inout Application) throws {
    let system = try parameters[tag: 0xEF]?.objects() ?? []
    guard registry.hardware.hasContactlessRegistry || system[tag: 0xA0] ?? system[tag: 0xA1] == nil else {
      throw Refusal(.wrongData, "The card has no contactless registry.")
    }
    let contactless = try system[tag: 0xA0]?.objects() ?? []
    if let state = contactless[tag: 0x81] {
      guard state == [0] || state == [1] else { throw Refusal(.wrongData) }
      entry.isActivated = state == [1]
    }
    if let access = try contactless[tag: 0xA5]?.objects()[tag: 0x82] {
      guard access.count == 1, [0x40, 0x80, 0xC0].contains(access[0]) else { throw Refusal(.wrongData) }
      entry.interfaces = access[0]
    }
  }
}
