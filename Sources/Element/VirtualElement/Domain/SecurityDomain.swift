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

  /// The commands that open a secure channel. SCP11's MUTUAL AUTHENTICATE has EXTERNAL AUTHENTICATE's byte.
  private static let handshakeInstructions = [
    Instruction.initializeUpdate, Instruction.externalAuthenticate, Instruction.internalAuthenticate,
  ]
  /// The commands that the domain knows besides those, SELECT and GET DATA.
  private static let managementInstructions = [
    Instruction.performSecurityOperation, Instruction.putKey, Instruction.storeData, Instruction.delete,
    Instruction.install, Instruction.load, Instruction.setStatus, Instruction.generateKey,
    Instruction.getStatus,
  ]

  let card: Card
  let session: Session
  /// The domain's entry as it stood when the command came.
  let entry: Application

  var aid: AID { entry.aid }

  var registry: CardRegistry {
    get { card.registry }
    nonmutating set { card.registry = newValue }
  }

  var data: DomainData {
    get { card.registry[domain: aid] }
    nonmutating set { card.registry[domain: aid] = newValue }
  }

  func answerSelect(_ command: CommandAPDU) -> ResponseAPDU {
    let proprietaryData = TLV(FCITag.proprietaryData, TLV(FCITag.maximumDataLength, [255]).bytes)
    let fci = TLV(FCITag.template, TLV(FCITag.name, aid.bytes).bytes + proprietaryData.bytes)
    return ResponseAPDU(
      data: command.wantsControlInformation ? fci.bytes : [],
      status: registry.lifeCycle == .locked ? .locked : .success)
  }

  func process(_ received: CommandAPDU) throws -> ResponseAPDU {
    // Any other command, and any refusal, ends a load in progress.
    let load = session.load
    session.load = nil
    guard received.cla & ~ClassByte.knownToDomains == 0 else { throw Refusal(.classNotSupported) }
    guard registry.lifeCycle != .terminated || received.isGetData else {
      throw Refusal(.functionNotSupported, "The card is terminated.")
    }
    guard !entry.isLocked else { throw Refusal(.conditionsNotSatisfied, "The domain is locked.") }
    guard let wrapped = try session.chain.add(received) else {
      session.load = load
      return ResponseAPDU(status: .success)
    }
    if wrapped.ins == Instruction.select {
      switch wrapped.cla {
      case ClassByte.interindustry: throw Refusal(.notFound)
      case ClassByte.secureMessaging: throw Refusal(.secureMessagingNotSupported)
      default: throw Refusal(.classNotSupported)
      }
    }
    if Self.handshakeInstructions.contains(wrapped.ins) {
      return ResponseAPDU(data: try services.processSecurity(wrapped), status: .success)
    }
    let command = try session.secureChannel.unwrap(wrapped)
    guard !command.claimsSecureMessaging else {
      throw Refusal(.securityNotSatisfied, "No secure channel is open.")
    }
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
    if !command.isGetData { try admit(command) }
    switch command.ins {
    case Instruction.getStatus: return try getStatus(command)
    case Instruction.manageUpgrade: return try manageUpgrade(command)
    case Instruction.storeData: return try storeData(command)
    case Instruction.performSecurityOperation: try services.verifyCertificate(command)
    case Instruction.putKey: answer = try putKey(command)
    case Instruction.generateKey: answer = try generateKey(command)
    case Instruction.delete: answer = try delete(command)
    case Instruction.install: answer = try install(command)
    case Instruction.load: answer = try self.load(command, continuing: load)
    case Instruction.setStatus: try setStatus(command)
    default: answer = try getData(command)
    }
    return ResponseAPDU(data: answer, status: .success)
  }

  /// Tables 11-1 and 11-2.
  private func admit(_ command: CommandAPDU) throws {
    let isUpgrade = command.ins == Instruction.manageUpgrade && registry.hardware.platform.hasUpgrade
    guard isUpgrade || Self.managementInstructions.contains(command.ins) else {
      throw Refusal(.instructionNotSupported)
    }
    // yubikit sends STORE DATA in the interindustry class.
    guard command.cla == ClassByte.proprietary || command.ins == Instruction.storeData else {
      throw Refusal(.classNotSupported)
    }
    if command.ins == Instruction.performSecurityOperation { return }
    let isIssued = registry.lifeCycle == .secured || registry.lifeCycle == .locked
    let required: SecurityLevel = isIssued ? [.authenticated, .commandMAC] : .authenticated
    guard session.secureChannel.level.contains(required) else {
      throw Refusal(
        .securityNotSatisfied,
        "The command needs a secure channel that authenticates the host, with C-MAC once the card is secured."
      )
    }
    let worksWhileLocked = command.ins == Instruction.setStatus || command.ins == Instruction.getStatus
    guard registry.lifeCycle != .locked || worksWhileLocked else {
      throw Refusal(.functionNotSupported, "The card is locked.")
    }
  }

  /// Whether an application or a load file has this AID, or will have it again after an upgrade.
  func isInUse(_ aid: AID) -> Bool {
    if Self.isReserved(aid, on: registry.hardware.platform) || isLoaded(aid) { return true }
    if let upgrade = registry.upgrade, upgrade.reserves(aid) { return true }
    return registry.entries.contains { entry in entry.aid == aid || entry.loadFile == aid }
  }

  /// Whether the AID names code that the card comes with.
  static func isReserved(_ aid: AID, on platform: Platform) -> Bool {
    aid == loadFile || aid == module || VirtualMachine.provides(aid, on: platform)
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
