import Cryptography
import ISO7816
import JavaCardVM
import Support

/// The powered card: it selects applications and hands them commands (GlobalPlatform 2.3.1, 6.3 and 6.4).
final class Card {
  var registry: Registry
  let machine: VirtualMachine
  let randomness: Randomness
  private var sessions: [Interface: Session] = [:]

  init(registry: Registry, machine: VirtualMachine, randomness: Randomness) {
    self.registry = registry
    self.machine = machine
    self.randomness = randomness
  }

  func transmit(_ bytes: Bytes, on interface: Interface) throws -> Bytes {
    let session = session(on: interface)
    guard let command = try? CommandAPDU(bytes: bytes),
      !command.isExtended || session.link.transmissionProtocol == .t1
    else { return ResponseAPDU(status: .wrongLength).bytes }
    if let held = session.link.resume(command) { return held.bytes }
    machine.diagnostic = nil
    do {
      let response = try dispatch(command, in: session)
      return session.link.frame(response, for: command).bytes
    } catch let refusal as Refusal {
      machine.diagnostic = refusal.reason ?? machine.diagnostic
      return ResponseAPDU(status: refusal.status).bytes
    }
  }

  func reset(_ interface: Interface) throws {
    if interface == .wired {
      machine.reset()
      sessions = [:]
    } else {
      try machine.deselect(on: channel(of: session(on: interface)))
      sessions[interface] = nil
    }
  }

  /// The session as the virtual machine knows it.
  func channel(of session: Session) -> Channel {
    Channel(
      identifier: Int(session.interface.rawValue), isContactless: session.interface == .contactless,
      transmissionProtocol: session.link.transmissionProtocol,
      services: DomainServices(card: self, session: session))
  }

  /// The entries of the applications that the card comes with.
  var builtIn: [Application] {
    let isDefault = !registry.applications.contains { $0.privileges.contains(.cardReset) }
    let domain = Application(
      aid: IssuerDomain.aid, loadFile: IssuerDomain.loadFile, lifeCycle: registry.lifeCycle.rawValue,
      privileges: IssuerDomain.privileges.union(isDefault ? .cardReset : []))
    return [domain] + (registry.hardware.hasContactlessRegistry ? [RegistryService.entry] : [])
  }

  private func session(on interface: Interface) -> Session {
    if let session = sessions[interface] { return session }
    let session = Session(interface, wiredProtocol: registry.hardware.transmissionProtocol)
    sessions[interface] = session
    return session
  }

  private func dispatch(_ command: CommandAPDU, in session: Session) throws -> ResponseAPDU {
    guard command.cla != 0xFF else { throw Refusal(.classNotSupported) }
    let managesChannel = command.cla & 0x80 == 0 && command.ins == 0x70
    guard command.logicalChannel == 0, !managesChannel else {
      throw Refusal(StatusWord(0x6881), "The card has only the basic logical channel.")
    }
    if session.selection == nil { try selectDefault(in: session) }
    if command.selectsApplication, command.cla == 0, command.p2 & 0xE1 == 0,
      registry.lifeCycle != .terminated,
      let response = try select(command, in: session)
    {
      return response
    }
    switch session.selection {
    case .applet where registry.lifeCycle != .terminated:
      let response = try machine.process(command, on: channel(of: session))
      try session.secureChannel.account(for: response)
      return response
    case .registryService where registry.lifeCycle != .terminated:
      return try RegistryService(card: self, session: session).process(command)
    default: return try IssuerDomain(card: self, session: session).process(command)
    }
  }

  /// The applet with the Card Reset privilege if it can be selected, and otherwise the issuer domain.
  private func selectDefault(in session: Session) throws {
    let channel = channel(of: session)
    session.selection = .issuerDomain
    guard registry.lifeCycle != .locked, registry.lifeCycle != .terminated,
      let holder = registry.applications.first(where: { $0.privileges.contains(.cardReset) }),
      holder.isSelectable, holder.isVisible(on: session.interface),
      machine.canSelect(holder.aid, on: channel),
      try machine.select(holder.aid, with: nil, on: channel) != nil
    else { return }
    session.selection = .applet(holder.aid)
  }

  /// SELECT by name (6.4.2.1.2). Returns `nil` if nothing matches and the selected application gets the command.
  private func select(_ command: CommandAPDU, in session: Session) throws -> ResponseAPDU? {
    let channel = channel(of: session)
    var failure = command.p2 & 0x02 == 0 ? nil : StatusWord.notFound
    for candidate in candidates(for: command, in: session) {
      if candidate.aid == IssuerDomain.aid {
        try machine.deselect(on: channel)
        session.selection = .issuerDomain
        return IssuerDomain(card: self, session: session).answerSelect(command)
      } else if registry.lifeCycle == .locked {
        throw Refusal(.functionNotSupported, "The card is locked.")
      } else if candidate == RegistryService.entry {
        try machine.deselect(on: channel)
        session.selection = .registryService
        return RegistryService(card: self, session: session).answerSelect(command)
      } else if !candidate.isSelectable {
        failure = failure ?? .notFound
      } else if !machine.canSelect(candidate.aid, on: channel) {
        failure = .conditionsNotSatisfied
      } else {
        // The secure channel ends after the old applet's `deselect`, so that the new one cannot inherit it.
        let response = try machine.select(candidate.aid, with: command, on: channel) {
          session.selection = .applet(candidate.aid)
        }
        if let response { return response }
        (session.selection, failure) = (nil, StatusWord(0x6999))
      }
    }
    return failure.map { ResponseAPDU(status: $0) }
  }

  /// The applications on this interface whose AID starts with the command's data, in the order to try them.
  private func candidates(for command: CommandAPDU, in session: Session) -> [Application] {
    var entries = (builtIn + registry.applications)[...]
    if command.data.isEmpty { return Array(entries.prefix(1)) }
    let isNext = command.p2 & 0x02 != 0
    if isNext, let current = entries.firstIndex(where: { $0.aid == session.selection?.aid }) {
      entries = entries[(current + 1)...]
    }
    let matches = entries.filter {
      $0.aid.bytes.starts(with: command.data) && $0.isVisible(on: session.interface)
    }
    // A whole AID wins over an earlier, longer one, or it could never be selected by its own name.
    let isWhole = { (entry: Application) in !isNext && entry.aid.bytes == command.data }
    return matches.filter(isWhole) + matches.filter { !isWhole($0) }
  }
}
