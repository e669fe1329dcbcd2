import ISO7816
import JavaCardVM
import Support

/// The issuer's security domain or a supplementary one, as it answers one command (GlobalPlatform 2.3.1,
/// chapter 11).
struct SecurityDomain {
  /// The AID of the issuer domain, unless the card was made with another or was given one.
  static let defaultIssuer = AID(rid: 0xA0_0000_0151, pix: [0, 0, 0])
  static let loadFile = AID(rid: 0xA0_0000_0151, pix: [0x53, 0x50])
  static let module = AID(rid: 0xA0_0000_0151, pix: [0x53, 0x50, 0x41])

  let card: Card
  let session: Session
  /// The domain's entry as it stood when the command came.
  let entry: Application

  var aid: AID { entry.aid }

  var registry: Registry {
    get { card.registry }
    nonmutating set { card.registry = newValue }
  }

  var data: DomainData {
    get { card.registry[domain: aid] }
    nonmutating set { card.registry[domain: aid] = newValue }
  }

  func answerSelect(_ command: CommandAPDU) -> ResponseAPDU {
    let fci = TLV(0x6F, TLV(0x84, aid.bytes).bytes + TLV(0xA5, TLV(0x9F65, [0xFF]).bytes).bytes)
    return ResponseAPDU(
      data: command.wantsControlInformation ? fci.bytes : [],
      status: registry.lifeCycle == .locked ? StatusWord(0x6283) : .success)
  }

  func process(_ received: CommandAPDU) throws -> ResponseAPDU {
    // Any other command, and any refusal, ends a load in progress.
    let load = session.load
    session.load = nil
    guard received.cla & 0x68 == 0 else { throw Refusal(.classNotSupported) }
    guard registry.lifeCycle != .terminated || received.ins == 0xCA || received.ins == 0xCB else {
      throw Refusal(.functionNotSupported, "The card is terminated.")
    }
    guard !entry.isLocked else { throw Refusal(.conditionsNotSatisfied, "The domain is locked.") }
    guard let wrapped = try session.chain.add(received) else {
      session.load = load
      return ResponseAPDU(status: .success)
    }
    if wrapped.ins == 0xA4 {
      throw Refusal(
        wrapped.cla == 0x04 ? StatusWord(0x6882) : wrapped.cla == 0 ? .notFound : .classNotSupported)
    }
    if [0x50, 0x82, 0x88].contains(wrapped.ins) {
      return ResponseAPDU(data: try services.processSecurity(wrapped), status: .success)
    }
    let command = try session.secureChannel.unwrap(wrapped)
    guard command.cla & 0x04 == 0 else { throw Refusal(.securityNotSatisfied, "No secure channel is open.") }
    let response: ResponseAPDU
    do {
      response = try answer(command, load)
    } catch let refusal as Refusal {
      // SCP02's R-MAC covers errors too.
      card.machine.diagnostic = refusal.reason ?? card.machine.diagnostic
      response = ResponseAPDU(status: refusal.status)
    }
    return ResponseAPDU(data: try session.secureChannel.wrap(response), status: response.status)
  }

  private var services: DomainServices { DomainServices(card: card, session: session) }

  private func answer(_ command: CommandAPDU, _ load: PendingLoad?) throws -> ResponseAPDU {
    var answer = Bytes()
    if command.ins != 0xCA, command.ins != 0xCB { try admit(command) }
    switch command.ins {
    case 0xF2: return try getStatus(command)
    case 0xE2: return try storeData(command)
    case 0x2A: try services.verifyCertificate(command)
    case 0xD8: answer = try putKey(command)
    case 0xF1: answer = try generateKey(command)
    case 0xE4: answer = try delete(command)
    case 0xE6: answer = try install(command)
    case 0xE8: answer = try self.load(command, continuing: load)
    case 0xF0: try setStatus(command)
    default: answer = try getData(command)
    }
    return ResponseAPDU(data: answer, status: .success)
  }

  /// Tables 11-1 and 11-2.
  private func admit(_ command: CommandAPDU) throws {
    guard [0x2A, 0xD8, 0xE2, 0xE4, 0xE6, 0xE8, 0xF0, 0xF1, 0xF2].contains(command.ins) else {
      throw Refusal(.instructionNotSupported)
    }
    // yubikit sends STORE DATA in the interindustry class.
    guard command.cla == 0x80 || command.ins == 0xE2 else { throw Refusal(.classNotSupported) }
    if command.ins == 0x2A { return }
    let isIssued = registry.lifeCycle == .secured || registry.lifeCycle == .locked
    guard session.secureChannel.level.contains(isIssued ? [.authenticated, .commandMAC] : .authenticated)
    else {
      throw Refusal(
        .securityNotSatisfied,
        "The command needs a secure channel that authenticates the host, with C-MAC once the card is secured."
      )
    }
    guard registry.lifeCycle != .locked || command.ins == 0xF0 || command.ins == 0xF2 else {
      throw Refusal(.functionNotSupported, "The card is locked.")
    }
  }

  /// Whether an application or a load file has this AID.
  func isInUse(_ aid: AID) -> Bool {
    Self.isReserved(aid) || registry.entries.contains { $0.aid == aid || $0.loadFile == aid } || isLoaded(aid)
  }

  /// Whether the AID names code that every card comes with.
  static func isReserved(_ aid: AID) -> Bool {
    aid == loadFile || aid == module || VirtualMachine.provides(aid)
  }

  func isLoaded(_ aid: AID) -> Bool { card.machine.loadFiles.contains { $0.packageAID == aid } }

  /// Whether what is associated with `domain` lies in this domain's part of the hierarchy.
  func governs(_ domain: AID) -> Bool { registry.lineage(of: domain).contains { $0.aid == aid } }

  func requireControl(ofContentIn domain: AID) throws {
    guard governs(domain) else {
      throw Refusal(.conditionsNotSatisfied, "It belongs to domain \(domain). Manage it there.")
    }
  }

  /// The domain that is to receive content, which it can only once it has keys (5.3.2.2).
  func receivingDomain(_ name: Bytes) throws -> Application {
    guard let target = registry.entry(name), target.isDomain else {
      throw Refusal(.referencedDataNotFound, "The card has no such security domain.")
    }
    guard target.isReadyDomain else {
      throw Refusal(
        .conditionsNotSatisfied, "Domain \(target.aid) is locked, or has no keys yet. Put its keys first.")
    }
    return target
  }
}
