import ISO7816
import JavaCardVM
import Support

/// The Issuer Security Domain, which manages the card's content (GlobalPlatform 2.3.1, chapter 11).
struct IssuerDomain {
  static let aid = AID(rid: 0xA0_0000_0151, pix: [0, 0, 0])
  static let loadFile = AID(rid: 0xA0_0000_0151, pix: [0x53, 0x50])
  /// Security Domain, Card Lock, Card Terminate, CVM Management, Trusted Path, Authorized Management,
  /// Global Delete, Global Lock, Global Registry and Final Application.
  static let privileges = Privileges(rawValue: 0x9A_DE00)

  let card: Card
  let session: Session

  var registry: Registry {
    get { card.registry }
    nonmutating set { card.registry = newValue }
  }

  func answerSelect(_ command: CommandAPDU) -> ResponseAPDU {
    let fci = TLV(0x6F, TLV(0x84, Self.aid.bytes).bytes + TLV(0xA5, TLV(0x9F65, [0xFF]).bytes).bytes)
    return ResponseAPDU(
      data: command.wantsControlInformation ? fci.bytes : [],
      status: registry.lifeCycle == .locked ? StatusWord(0x6283) : .success)
  }

  func process(_ wrapped: CommandAPDU) throws -> ResponseAPDU {
    // Any other command, and any refusal, ends a load in progress.
    let load = session.load
    session.load = nil
    guard [0x00, 0x04, 0x80, 0x84].contains(wrapped.cla) else { throw Refusal(.classNotSupported) }
    let readsData = wrapped.ins == 0xCA || wrapped.ins == 0xCB
    guard registry.lifeCycle != .terminated || readsData else {
      throw Refusal(.functionNotSupported, "The card is terminated.")
    }
    if wrapped.ins == 0xA4 {
      throw Refusal(
        wrapped.cla == 0x04 ? StatusWord(0x6882) : wrapped.cla == 0 ? .notFound : .classNotSupported)
    }
    if wrapped.ins == 0x50 || wrapped.ins == 0x82 {
      let answer = try DomainServices(card: card, session: session).processSecurity(wrapped)
      return ResponseAPDU(data: answer, status: .success)
    }
    let command = try session.secureChannel.unwrap(wrapped)
    guard command.cla & 0x04 == 0 else { throw Refusal(.securityNotSatisfied, "No secure channel is open.") }
    let response: ResponseAPDU
    do {
      response =
        try readsData ? ResponseAPDU(data: getData(command), status: .success) : manage(command, load)
    } catch let refusal as Refusal {
      // SCP02's R-MAC covers errors too.
      card.machine.diagnostic = refusal.reason ?? card.machine.diagnostic
      response = ResponseAPDU(status: refusal.status)
    }
    return ResponseAPDU(data: try session.secureChannel.wrap(response), status: response.status)
  }

  /// The commands that need a secure channel (tables 11-1 and 11-2).
  private func manage(_ command: CommandAPDU, _ load: PendingLoad?) throws -> ResponseAPDU {
    guard [0xD8, 0xE2, 0xE4, 0xE6, 0xE8, 0xF0, 0xF2].contains(command.ins) else {
      throw Refusal(.instructionNotSupported)
    }
    guard command.cla == 0x80 else { throw Refusal(.classNotSupported) }
    let isIssued = registry.lifeCycle == .secured || registry.lifeCycle == .locked
    guard session.secureChannel.level.contains(isIssued ? [.authenticated, .commandMAC] : .authenticated)
    else {
      throw Refusal(
        .securityNotSatisfied, "The command needs a secure channel, with C-MAC once the card is secured.")
    }
    guard registry.lifeCycle != .locked || command.ins == 0xF0 || command.ins == 0xF2 else {
      throw Refusal(.functionNotSupported, "The card is locked.")
    }
    // Content management answers with the length of a confirmation, and the issuer's own commands get none.
    var answer: Bytes = [0]
    switch command.ins {
    case 0xF2: return try getStatus(command)
    case 0xE2: return try storeData(command)
    case 0xD8: answer = try putKey(command)
    case 0xE4: try delete(command)
    case 0xE6: try install(command)
    case 0xE8: try self.load(command, continuing: load)
    default:
      try setStatus(command)
      answer = []
    }
    return ResponseAPDU(data: answer, status: .success)
  }

  /// Whether an application or a load file has this AID.
  func isInUse(_ aid: AID) -> Bool {
    (card.builtIn + registry.applications).contains { $0.aid == aid || $0.loadFile == aid }
      || card.machine.loadFiles.contains { $0.packageAID == aid }
  }
}
