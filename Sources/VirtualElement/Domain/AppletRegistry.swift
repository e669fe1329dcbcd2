import ISO7816
import JavaCardVM
import Support

/// The registry as applets reach it through `org.globalplatform`.
struct AppletRegistry: RegistryServices {
  let card: Card

  var cardLifeCycle: UInt8 { card.registry.lifeCycle.rawValue }

  var globalPIN: GlobalPIN {
    get { GlobalPIN(stored: card.registry[.globalPIN] ?? []) }
    nonmutating set { card.registry[.globalPIN] = newValue.stored }
  }

  func entry(_ aid: Bytes) -> RegistryRecord? {
    application(aid).map {
      RegistryRecord(aid: $0.aid, domain: $0.domain, lifeCycle: $0.lifeCycle, privileges: $0.privileges.bytes)
    }
  }

  /// The global PIN and the key sets' counters are left out, so that an abort gives back no try and no challenge.
  func checkpoint() -> () -> Void {
    { [card, saved = card.registry] in
      var registry = card.registry
      (registry.lifeCycle, registry.updateCounter) = (saved.lifeCycle, saved.updateCounter)
      registry.applications = saved.applications
      for owner in registry.domains.keys {
        for item in [Registry.Item.historicalBytes, .registeredServices] {
          registry[item, of: owner] = saved[item, of: owner]
        }
      }
      card.registry = registry
    }
  }

  /// An applet may move among its own states or lock itself. Locking another, and any unlocking, takes the Global
  /// Lock privilege (GlobalPlatform 2.3.1, 5.3.1 and 9.6).
  func setLifeCycle(of aid: AID, to state: UInt8, by caller: AID) -> Bool {
    if aid == card.registry.issuer { return setCardLifeCycle(to: state, by: caller) }
    guard let target = card.registry.application(aid.bytes) else { return false }
    let locks = state & Application.lockedBit != 0
    if locks || target.isLocked {
      guard aid == caller ? target.isSelectable : has(.globalLock, caller), locks != target.isLocked,
        !target.privileges.contains(.finalApplication)
      else { return false }
      card.registry.update(aid) { $0.lifeCycle ^= Application.lockedBit }
    } else {
      guard aid == caller, target.isSelectable, state & Application.selectable == Application.selectable
      else {
        return false
      }
      card.registry.update(aid) { $0.lifeCycle = state }
    }
    return true
  }

  func setCardLifeCycle(to state: UInt8, by caller: AID) -> Bool {
    guard let next = CardLifeCycle(rawValue: state), card.registry.lifeCycle.canBecome(next),
      next == .terminated
        ? has(.cardTerminate, caller)
        : has(.cardLock, caller) && [next, card.registry.lifeCycle].contains(.locked)
    else { return false }
    card.registry.lifeCycle = next
    return true
  }

  func setHistoricalBytes(_ bytes: Bytes, by caller: AID) -> Bool {
    if has(.cardReset, caller) { card.registry[.historicalBytes] = bytes }
    return has(.cardReset, caller)
  }

  func setService(_ name: UInt16, isRegistered: Bool, of aid: AID) -> Bool {
    let own = names(.registeredServices, of: aid)
    let isAllowed =
      isRegistered
      ? records(name, aid) && provider(ofService: name, named: nil) == nil && own.count < Self.serviceLimit
      : own.contains(name)
    guard isAllowed, has(.globalService, aid) else { return false }
    let new = isRegistered ? own + [name] : own.filter { $0 != name }
    card.registry[.registeredServices, of: aid] = new.flatMap { $0.bigEndianBytes(2) }
    return true
  }

  func provider(ofService name: UInt16, named server: Bytes?) -> AID? {
    guard let server else {
      return (card.registry.applications + [card.installing].compactMap(\.self)).map(\.aid).first { aid in
        names(.registeredServices, of: aid).contains { Self.overlap($0, name) }
      }
    }
    guard let aid = application(server)?.aid, has(.globalService, aid) else { return nil }
    return names(.recordedServices, of: aid).contains { Self.overlap($0, name) } ? aid : nil
  }

  private static let serviceLimit = 64

  /// A name that ends in 00 stands for its whole family.
  private static func overlap(_ first: UInt16, _ second: UInt16) -> Bool {
    first == second || first >> 8 == second >> 8 && (first & 0xFF == 0 || second & 0xFF == 0)
  }

  /// Whether INSTALL gave the application that name, or its family.
  private func records(_ name: UInt16, _ aid: AID) -> Bool {
    names(.recordedServices, of: aid).contains { $0 == name || $0 == name & 0xFF00 }
  }

  private func names(_ item: Registry.Item, of aid: AID) -> [UInt16] {
    let bytes = card.registry[item, of: aid] ?? []
    return (0..<bytes.count / 2).map { UInt16(bytes[2 * $0]) << 8 | UInt16(bytes[2 * $0 + 1]) }
  }

  private func application(_ aid: Bytes) -> Application? {
    card.installing?.aid.bytes == aid ? card.installing : card.registry.entry(aid)
  }

  private func has(_ privilege: Privileges, _ aid: AID) -> Bool {
    application(aid.bytes)?.privileges.contains(privilege) == true
  }
}

extension Registry {
  /// What the card keeps for itself and `org.globalplatform`, among its owner's data objects. The raw value is
  /// stored, and is no BER tag, so that neither GET DATA nor STORE DATA can name it.
  enum Item: UInt32 {
    case globalPIN = 0x01_0001
    case historicalBytes = 0x01_0002
    /// Service names of two bytes each: those from INSTALL, and those that the applet has registered as unique.
    case recordedServices = 0x01_0003
    case registeredServices = 0x01_0004
    /// Empty. It tells the card's file which domain is the issuer's, once that has left the default AID.
    case issuerMark = 0x01_0005
  }

  /// An item of the issuer domain's.
  subscript(item: Item) -> Bytes? {
    get { self[item, of: issuer] }
    set { self[item, of: issuer] = newValue }
  }

  subscript(item: Item, of owner: AID) -> Bytes? {
    get { domains[owner]?.objects[item.rawValue] }
    set { self[domain: owner].objects[item.rawValue] = newValue }
  }

  /// Takes the service names, if there are any, from INSTALL's parameters (11.5.2.3.7).
  mutating func recordServices(_ parameters: [TLV], of aid: AID) throws {
    guard let names = try parameters[tag: 0xEF]?.objects()[tag: 0xCB] else { return }
    guard names.count.isMultiple(of: 2) else { throw Refusal(.wrongData, "A service name has two bytes.") }
    self[.recordedServices, of: aid] = names
  }
}

extension Card {
  /// Runs an applet's `install`, in which the applet can already see its entry. If that fails, its service names go.
  func withEntry(_ entry: Application, parameters: [TLV], install: () throws -> Void) throws {
    installing = entry
    defer { installing = nil }
    do {
      try registry.recordServices(parameters, of: entry.aid)
      try install()
    } catch {
      registry.domains[entry.aid] = nil
      throw error
    }
  }
}
