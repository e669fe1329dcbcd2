import ISO7816
import Support

/// One line of the card's registry, as GET STATUS reports it (11.4.3).
package struct RegistryEntry: Sendable {
  /// What GET STATUS asks about. The raw value is its P1.
  package enum Kind: UInt8, Sendable {
    case issuerDomain = 0x80
    case application = 0x40
    case loadFile = 0x20
    case loadFileWithModules = 0x10
  }

  package let kind: Kind
  package let aid: AID
  /// `nil` if the card left it out, or empty.
  package var lifeCycle: UInt8?
  package var privileges: Privileges
  /// The rest is absent on cards that answer in the legacy format, and optional on others.
  package var loadFile: AID?
  package var version: Bytes?
  package var domain: AID?
  package var modules: [AID] = []
  /// The part of the entry that made no sense, as the card sent it.
  package var unreadable: Bytes = []

  package init(kind: Kind, aid: AID, lifeCycle: UInt8? = nil, privileges: Privileges = []) {
    self.kind = kind
    self.aid = aid
    self.lifeCycle = lifeCycle
    self.privileges = privileges
  }

  /// Whether an application was made selectable, even if it is locked now. One whose state the card does not
  /// tell is taken to be, so that it is never removed as unfinished.
  package var wasMadeSelectable: Bool { lifeCycle.map { $0 & 0x07 == 0x07 } ?? true }

  /// The state's name from 11.1.1, or its value where the application defines it.
  package var lifeCycleName: String {
    guard let lifeCycle else { return "unknown" }
    let names: [UInt8: String] =
      switch kind {
      case .issuerDomain:
        [0x01: "OP_READY", 0x07: "INITIALIZED", 0x0F: "SECURED", 0x7F: "CARD_LOCKED", 0xFF: "TERMINATED"]
      case .application where lifeCycle & 0x80 != 0: [lifeCycle: "LOCKED"]
      case .application where privileges.contains(.securityDomain) && lifeCycle == 0x0F:
        [0x0F: "PERSONALIZED"]
      case .application: [0x03: "INSTALLED", 0x07: "SELECTABLE"]
      case .loadFile, .loadFileWithModules: [0x01: "LOADED"]
      }
    return names[lifeCycle] ?? lifeCycle.hex
  }
}

extension RegistryEntry {
  /// Reads the objects of table 11-36; `nil` if they hold no AID. Unknown tags are passed over.
  init?(_ tagged: TaggedEntry, kind: Kind) {
    guard let aid = tagged.aid else { return nil }
    self.init(kind: kind, aid: aid)
    for object in tagged.objects {
      if !take(object) { unreadable += object.bytes }
    }
    unreadable += tagged.rest
  }

  /// Returns false if the object's value is not of the form that its tag calls for.
  private mutating func take(_ object: TLV) -> Bool {
    switch object.tag {
    case 0x9F70:
      lifeCycle = object.value.first
      return lifeCycle != nil
    case 0xC5:
      privileges = Privileges(bytes: object.value)
      return !object.value.isEmpty
    case 0xC4:
      loadFile = try? AID(object.value)
      return loadFile != nil
    case 0xCC:
      domain = try? AID(object.value)
      return domain != nil
    case 0xCE:
      version = object.value.isEmpty ? nil : object.value
      return version != nil
    case 0x84:
      guard let module = try? AID(object.value) else { return false }
      modules.append(module)
      return true
    default:
      return true
    }
  }
}
