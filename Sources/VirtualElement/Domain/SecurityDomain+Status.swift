import CAPFile
import ISO7816
import JavaCardVM
import Support

extension SecurityDomain {
  /// GET STATUS (GlobalPlatform 2.3.1, 11.4), also in the untagged form of version 2.1.1.
  func getStatus(_ command: CommandAPDU) throws -> ResponseAPDU {
    guard [0x80, 0x40, 0x20, 0x10].contains(command.p1), command.p2 <= 3,
      command.p1 != 0x80 || command.p2 & 1 == 0
    else { throw Refusal(.wrongParameters) }
    let isTagged = command.p2 & 2 != 0
    return try session.page(for: command) {
      let search = try StatusSearch(command.data)
      // A domain sees itself and what is below it, unless it has the Global Registry privilege (9.6.5).
      let seesAll = entry.privileges.contains(.globalRegistry)
      if command.p1 == 0x80 {
        return registry.builtIn.prefix(seesAll ? 1 : 0).compactMap {
          describe($0, search, isTagged: isTagged)
        }
      } else if command.p1 == 0x40 {
        return registry.entries.dropFirst().filter { search.matches($0.aid) && (seesAll || governs($0.aid)) }
          .compactMap { describe($0, search, isTagged: isTagged) }
      }
      return loadFiles.filter {
        search.matches($0.aid) && (seesAll || governs(registry.domain(ofLoadFile: $0.aid)))
      }
      .compactMap { describe($0, search, isTagged: isTagged, withModules: command.p1 == 0x10) }
    }
  }

  /// SET STATUS (11.10): the card's life cycle, or that of an application.
  func setStatus(_ command: CommandAPDU) throws {
    if command.p1 == 0x80 { return try setCardState(command.p2) }
    guard command.p1 == 0x40 || command.p1 == 0x60 else { throw Refusal(.wrongParameters) }
    guard registry.lifeCycle != .locked else { throw Refusal(.functionNotSupported, "The card is locked.") }
    guard let target = registry.application(command.data) else {
      throw Refusal(registry.entry(command.data) == nil ? .referencedDataNotFound : .conditionsNotSatisfied)
    }
    if !entry.privileges.contains(.globalLock) { try requireControl(ofContentIn: target.aid) }
    let locks = command.p2 & Application.lockedBit != 0
    if command.p1 == 0x40, target.aid == aid, command.p2 == Application.personalized,
      target.lifeCycle != command.p2
    {
      return registry.update(aid) { $0.lifeCycle = Application.personalized }
    }
    guard command.p1 == 0x40 ? target.isLocked != locks : target.isDomain else {
      throw Refusal(.conditionsNotSatisfied)
    }
    let affected =
      command.p1 == 0x40
      ? [target]
      : registry.applications.filter { other in
        registry.lineage(of: other.aid).contains { $0.aid == target.aid }
      }
    guard !affected.contains(where: { $0.privileges.contains(.finalApplication) }) else {
      throw Refusal(.conditionsNotSatisfied, "The final application cannot be locked.")
    }
    for application in affected where application.isLocked != locks {
      registry.update(application.aid) { $0.lifeCycle ^= Application.lockedBit }
    }
  }

  /// Only the issuer domain brings the card into service. Others lock or end it by privilege (11.10.2.2).
  private func setCardState(_ state: UInt8) throws {
    guard let next = CardLifeCycle(rawValue: state) else { throw Refusal(.wrongParameters) }
    let isAllowed =
      if next == .terminated {
        entry.privileges.contains(.cardTerminate)
      } else if next == .locked || registry.lifeCycle == .locked {
        entry.privileges.contains(.cardLock)
      } else { entry.isIssuerDomain }
    guard isAllowed, registry.lifeCycle.canBecome(next) else { throw Refusal(.conditionsNotSatisfied) }
    registry.lifeCycle = next
  }

  private struct LoadFile {
    let aid: AID
    let version: Bytes
    let modules: [AID]
  }

  private var loadFiles: [LoadFile] {
    registry.builtIn.map {
      LoadFile(aid: $0.loadFile, version: [1, 0], modules: [$0.isDomain ? Self.module : $0.aid])
    }
      + card.machine.loadFiles.map {
        LoadFile(
          aid: $0.packageAID, version: [$0.packageVersion.major, $0.packageVersion.minor],
          modules: $0.appletAIDs)
      }
  }

  private func describe(_ application: Application, _ search: StatusSearch, isTagged: Bool) -> Bytes? {
    guard isTagged else {
      return application.aid.lengthPrefixed + [application.lifeCycle] + application.privileges.bytes.prefix(1)
    }
    return search.template(
      0xE3,
      [
        TLV(0x4F, application.aid.bytes), TLV(0x9F70, [application.lifeCycle]),
        TLV(0xC5, application.privileges.bytes), TLV(0xC4, application.loadFile.bytes),
        TLV(0xCC, application.domain.bytes),
      ])
  }

  private func describe(_ file: LoadFile, _ search: StatusSearch, isTagged: Bool, withModules: Bool) -> Bytes?
  {
    let loaded: UInt8 = 0x01
    guard isTagged else {
      let modules = [UInt8(clamping: file.modules.count)] + file.modules.flatMap(\.lengthPrefixed)
      return file.aid.lengthPrefixed + [loaded, 0] + (withModules ? modules : [])
    }
    let modules = withModules ? file.modules.map { TLV(0x84, $0.bytes) } : []
    return search.template(
      0xE3,
      [TLV(0x4F, file.aid.bytes), TLV(0x9F70, [loaded]), TLV(0xCE, file.version)] + modules + [
        TLV(0xCC, registry.domain(ofLoadFile: file.aid).bytes)
      ])
  }
}
