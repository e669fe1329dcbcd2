import ISO7816
import JavaCardVM
import Support

/// The Contactless Registry Service application (GlobalPlatform Amendment C 1.3, 3.11). It asks for no
/// authentication.
struct RegistryService {
  static let aid = AID(rid: 0xA0_0000_0151, pix: [0x43, 0x52, 0x53, 0x00])
  static let loadFile = AID(rid: 0xA0_0000_0151, pix: [0x43, 0x52, 0x53])

  /// It has the Global Registry and Contactless Activation privileges.
  static func entry(in domain: AID) -> Application {
    Application(
      aid: aid, loadFile: loadFile, domain: domain, lifeCycle: Application.selectable,
      privileges: Privileges(rawValue: 0x00_0420))
  }

  let card: Card
  let session: Session

  func answerSelect(_ command: CommandAPDU) -> ResponseAPDU {
    let fci = TLV(0x6F, TLV(0x84, Self.aid.bytes).bytes + proprietaryData)
    return ResponseAPDU(data: command.wantsControlInformation ? fci.bytes : [], status: .success)
  }

  func process(_ command: CommandAPDU) throws -> ResponseAPDU {
    if command.selectsApplication { throw Refusal(.notFound) }
    guard command.cla & 0xFC == 0x80 else { throw Refusal(.classNotSupported) }
    switch command.ins {
    case 0xCA:
      guard (command.p1, command.p2) == (0x00, 0xA5) else { throw Refusal(.referencedDataNotFound) }
      return ResponseAPDU(data: proprietaryData, status: .success)
    case 0xF2: return try getStatus(command)
    case 0xF0: return try setStatus(command)
    default: throw Refusal(.instructionNotSupported)
    }
  }

  /// The version and the global update counter.
  private var proprietaryData: Bytes {
    TLV(0xA5, TLV(0x9F08, [1, 0]).bytes + TLV(0x80, card.registry.updateCounter.bigEndianBytes(2)).bytes)
      .bytes
  }

  private func getStatus(_ command: CommandAPDU) throws -> ResponseAPDU {
    guard command.p1 == 0x40, command.p2 <= 1 else { throw Refusal(.wrongParameters) }
    return try session.page(for: command) {
      let search = try StatusSearch(command.data)
      return card.registry.applications.enumerated().compactMap { priority, entry in
        let state = [entry.lifeCycle, entry.isActivated && entry.isSelectable ? 1 : 0]
        guard entry.has(.contactless), !entry.isDomain, search.matches(entry.aid) else { return nil }
        // The life cycle's application-specific bits and the activation state's reserved ones do not count.
        if let wanted = search.criterion(0x9F70), wanted.map({ $0 & 0x87 }) != state.map({ $0 & 0x87 }) {
          return nil
        }
        let head = card.registry.head(of: entry).map { [$0.aid].listBytes }
        let members = card.registry.members(of: entry.aid).map(\.aid).listBytes
        if let wanted = search.criterion(0xA2), wanted != head { return nil }
        let group = [TLV(0xA2, head ?? []), TLV(0xA3, members)].filter { !$0.value.isEmpty }
        return search.template(
          0x61,
          [
            TLV(0x4F, entry.aid.bytes), TLV(0x9F70, state), TLV(0x80, entry.updateCounter.bigEndianBytes(2)),
            TLV(0x81, [UInt8(clamping: priority)]),
          ] + group)
      }
    }
  }

  private func setStatus(_ command: CommandAPDU) throws -> ResponseAPDU {
    guard command.p1 == 0x01, command.p2 <= 1 else { throw Refusal(.wrongParameters) }
    let names = try command.data.objects()
    guard !names.isEmpty, names.allSatisfy({ $0.tag == 0x4F && (5...16).contains($0.value.count) }) else {
      throw Refusal(.wrongData)
    }
    let activates = command.p2 == 1
    let entries = names.compactMap { card.registry.application($0.value) }.filter {
      $0.has(.contactless) && !$0.isDomain && ($0.isSelectable || !activates)
    }
    // A member cannot part from its head (3.7.3), so it succeeds only where the head takes it along.
    for entry in entries where card.registry.head(of: entry) == nil {
      card.registry.update(entry.aid) { $0.isActivated = activates }
    }
    let done = entries.map(\.aid.bytes).filter { card.registry.application($0)?.isActivated == activates }
    let failed = names.filter { !done.contains($0.value) }.flatMap(\.bytes)
    if failed.isEmpty { return ResponseAPDU(status: .success) }
    return ResponseAPDU(data: TLV(0x61, TLV(0xA1, failed).bytes).bytes, status: StatusWord(0x6320))
  }
}
