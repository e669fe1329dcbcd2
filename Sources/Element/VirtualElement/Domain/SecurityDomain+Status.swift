import CAPFile
import ISO7816
import JavaCardVM
import Support

extension SecurityDomain {
  /// GET STATUS (GlobalPlatform 2.3.1, 11.4), also in the untagged form of version 2.1.1.
  func getStatus(_ command: CommandAPDU) throws -> ResponseAPDU {
    let isTagged = command.p2 & StatusOption.tagged != 0
    let wantsNextPage = command.p2 & StatusOption.nextPage != 0
    let hasUnknownOption = command.p2 & ~(StatusOption.tagged | StatusOption.nextPage) != 0
    guard StatusScope.listable.contains(command.p1), !hasUnknownOption else {
      throw Refusal(.wrongParameters)
    }
    if command.p1 == StatusScope.issuerDomain, wantsNextPage { throw Refusal(.wrongParameters) }
    return try session.page(for: command) {
      try listEntries(in: command.p1, StatusSearch(command.data), isTagged: isTagged)
    }
  }

  /// A domain sees itself and what is below it, unless it has the Global Registry privilege (9.6.5).
  private func listEntries(in scope: UInt8, _ search: StatusSearch, isTagged: Bool) -> [Bytes] {
    let seesAll = entry.privileges.contains(.globalRegistry)
    switch scope {
    case StatusScope.issuerDomain:
      guard seesAll, let issuer = describe(registry.builtIn[0], search, isTagged: isTagged) else { return [] }
      return [issuer]
    case StatusScope.applications:
      let visible = registry.entries.dropFirst().filter { application in
        search.matches(application.aid) && (seesAll || governs(application.aid))
      }
      return visible.compactMap { application in describe(application, search, isTagged: isTagged) }
    default:
      let visible = loadFiles.filter { file in
        search.matches(file.aid) && (seesAll || governs(registry.domain(ofLoadFile: file.aid)))
      }
      let withModules = scope == StatusScope.loadFilesAndModules
      return visible.compactMap { file in describe(file, search, isTagged: isTagged, withModules: withModules)
      }
    }
  }

  /// SET STATUS (11.10): the card's life cycle, or that of an application.
  func setStatus(_ command: CommandAPDU) throws {
    if command.p1 == StatusScope.issuerDomain { return try setCardState(command.p2) }
    let isForOne = command.p1 == StatusScope.applications
    guard isForOne || command.p1 == StatusScope.domainAndApplications else { throw Refusal(.wrongParameters) }
    guard registry.lifeCycle != .locked else { throw Refusal(.functionNotSupported, "The card is locked.") }
    guard let target = registry.application(command.data) else {
      let isBuiltIn = registry.entry(command.data) != nil
      throw Refusal(isBuiltIn ? .conditionsNotSatisfied : .referencedDataNotFound)
    }
    if !entry.privileges.contains(.globalLock) { try requireControl(ofContentIn: target.aid) }
    let personalizesItself = isForOne && target.aid == aid && command.p2 == Application.personalized
    if personalizesItself, target.lifeCycle != Application.personalized {
      return registry.update(aid) { $0.lifeCycle = Application.personalized }
    }
    let locks = command.p2 & Application.lockedBit != 0
    let affected: [Application]
    if isForOne {
      guard target.isLocked != locks else { throw Refusal(.conditionsNotSatisfied) }
      affected = [target]
    } else {
      guard target.isDomain else { throw Refusal(.conditionsNotSatisfied) }
      affected = registry.applications.filter { other in
        registry.lineage(of: other.aid).map(\.aid).contains(target.aid)
      }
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
    let builtIn = registry.builtIn.map { entry in
      LoadFile(aid: entry.loadFile, version: [1, 0], modules: [entry.isDomain ? Self.module : entry.aid])
    }
    let loaded = card.machine.loadFiles.map { file in
      let version = file.packageVersion
      return LoadFile(
        aid: file.packageAID, version: [version.major, version.minor], modules: file.appletAIDs)
    }
    return builtIn + loaded
  }

  private func describe(_ application: Application, _ search: StatusSearch, isTagged: Bool) -> Bytes? {
    guard isTagged else {
      return application.aid.lengthPrefixed + [application.lifeCycle] + application.privileges.bytes.prefix(1)
    }
    let objects = [
      TLV(RegistryTag.aid, application.aid.bytes),
      TLV(RegistryTag.lifeCycle, [application.lifeCycle]),
      TLV(RegistryTag.privileges, application.privileges.bytes),
      TLV(RegistryTag.loadFile, application.loadFile.bytes),
      TLV(RegistryTag.domain, application.domain.bytes),
    ]
    return search.template(RegistryTag.entry, objects)
  }

  private func describe(_ file: LoadFile, _ search: StatusSearch, isTagged: Bool, withModules: Bool) -> Bytes?
  {
    let loaded: UInt8 = 0x01
    guard isTagged else {
      let modules = [UInt8(clamping: file.modules.count)] + file.modules.flatMap(\.lengthPrefixed)
      return file.aid.lengthPrefixed + [loaded, 0] + (withModules ? modules : [])
    }
    var objects = [
      TLV(RegistryTag.aid, file.aid.bytes),
      TLV(RegistryTag.lifeCycle, [loaded]),
      TLV(RegistryTag.version, file.version),
    ]
    if withModules { objects += file.modules.map { module in TLV(RegistryTag.module, module.bytes) } }
    objects.append(TLV(RegistryTag.domain, registry.domain(ofLoadFile: file.aid).bytes))
    return search.template(RegistryTag.entry, objects)
  }
}
