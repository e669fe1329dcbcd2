import CAPFile
import ISO7816
import JavaCardVM
import Support

extension IssuerDomain {
  /// GET STATUS (GlobalPlatform 2.3.1, 11.4), also in the untagged form of version 2.1.1.
  func getStatus(_ command: CommandAPDU) throws -> ResponseAPDU {
    guard [0x80, 0x40, 0x20, 0x10].contains(command.p1), command.p2 <= 3,
      command.p1 != 0x80 || command.p2 & 1 == 0
    else { throw Refusal(.wrongParameters) }
    let isTagged = command.p2 & 2 != 0
    return try session.page(for: command) {
      let search = try StatusSearch(command.data)
      switch command.p1 {
      case 0x80: return card.builtIn.prefix(1).compactMap { entry($0, search, isTagged: isTagged) }
      case 0x40:
        return (card.builtIn.dropFirst() + registry.applications).filter { search.matches($0.aid) }
          .compactMap { entry($0, search, isTagged: isTagged) }
      default:
        return loadFiles.filter { search.matches($0.aid) }
          .compactMap { entry($0, search, isTagged: isTagged, withModules: command.p1 == 0x10) }
      }
    }
  }

  /// SET STATUS (11.10): the card's life cycle, or locking and unlocking an applet.
  func setStatus(_ command: CommandAPDU) throws {
    switch command.p1 {
    case 0x80:
      guard let next = CardLifeCycle(rawValue: command.p2) else { throw Refusal(.wrongParameters) }
      guard registry.lifeCycle.canBecome(next) else { throw Refusal(.conditionsNotSatisfied) }
      registry.lifeCycle = next
    case 0x40:
      guard let entry = registry.application(command.data) else {
        let isBuiltIn = card.builtIn.contains { $0.aid.bytes == command.data }
        throw Refusal(isBuiltIn ? .conditionsNotSatisfied : .referencedDataNotFound)
      }
      guard entry.isLocked != (command.p2 & Application.lockedBit != 0) else {
        throw Refusal(.conditionsNotSatisfied)
      }
      registry.update(entry.aid) { $0.lifeCycle ^= Application.lockedBit }
    default: throw Refusal(.wrongParameters)
    }
  }

  private struct LoadFile {
    let aid: AID
    let version: Bytes
    let modules: [AID]
  }

  private var loadFiles: [LoadFile] {
    card.builtIn.dropFirst().map { LoadFile(aid: $0.loadFile, version: [1, 0], modules: [$0.aid]) }
      + card.machine.loadFiles.map {
        LoadFile(
          aid: $0.packageAID, version: [$0.packageVersion.major, $0.packageVersion.minor],
          modules: $0.appletAIDs)
      }
  }

  private func entry(_ application: Application, _ search: StatusSearch, isTagged: Bool) -> Bytes? {
    guard isTagged else {
      return application.aid.lengthPrefixed + [application.lifeCycle] + application.privileges.bytes.prefix(1)
    }
    return search.template(
      0xE3,
      [
        TLV(0x4F, application.aid.bytes), TLV(0x9F70, [application.lifeCycle]),
        TLV(0xC5, application.privileges.bytes), TLV(0xC4, application.loadFile.bytes),
        TLV(0xCC, Self.aid.bytes),
      ])
  }

  private func entry(_ file: LoadFile, _ search: StatusSearch, isTagged: Bool, withModules: Bool) -> Bytes? {
    let loaded: UInt8 = 0x01
    guard isTagged else {
      let modules = [UInt8(clamping: file.modules.count)] + file.modules.flatMap(\.lengthPrefixed)
      return file.aid.lengthPrefixed + [loaded, 0] + (withModules ? modules : [])
    }
    let modules = withModules ? file.modules.map { TLV(0x84, $0.bytes) } : []
    return search.template(
      0xE3,
      [TLV(0x4F, file.aid.bytes), TLV(0x9F70, [loaded]), TLV(0xCE, file.version)] + modules + [
        TLV(0xCC, Self.aid.bytes)
      ])
  }
}

extension AID {
  var lengthPrefixed: Bytes { [UInt8(bytes.count)] + bytes }
}
