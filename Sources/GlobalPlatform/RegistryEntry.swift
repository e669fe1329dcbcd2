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
  package let lifeCycle: UInt8
  package var privileges = Privileges()
  /// The rest is absent on cards that answer in the legacy format, and optional on others.
  package var loadFile: AID?
  package var version: Bytes?
  package var domain: AID?
  package var modules: [AID] = []

  /// The state's name from 11.1.1, or its value where the application defines it.
  package var lifeCycleName: String {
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

/// The entries of one kind.
package struct RegistryListing: Sendable {
  package var entries: [RegistryEntry] = []
  /// False when the card's answer was cut or malformed; `entries` then holds the whole ones before that.
  package var isComplete = true

  package func contains(_ aid: AID) -> Bool { entries.contains { $0.aid == aid } }

  package init(_ data: Bytes, kind: RegistryEntry.Kind) {
    do {
      // No AID is E3 bytes long, so the first byte tells the two formats apart.
      if data.first == 0xE3 { try parseTagged(data, kind: kind) } else { try parseLegacy(data, kind: kind) }
    } catch {
      isComplete = false
    }
  }

  private mutating func parseTagged(_ data: Bytes, kind: RegistryEntry.Kind) throws {
    let (objects, failure) = TLV.parseLeading(data)
    for object in objects where object.tag == 0xE3 {
      let fields = try TLV.parse(object.value)
      func field(_ tag: UInt32) -> Bytes? { fields.first { $0.tag == tag }?.value }
      entries.append(
        RegistryEntry(
          kind: kind, aid: try AID(field(0x4F) ?? []), lifeCycle: field(0x9F70)?.first ?? 0,
          privileges: Privileges(bytes: field(0xC5) ?? []), loadFile: field(0xC4).flatMap { try? AID($0) },
          version: field(0xCE), domain: field(0xCC).flatMap { try? AID($0) },
          modules: fields.filter { $0.tag == 0x84 }.compactMap { try? AID($0.value) }))
    }
    if let failure { throw failure }
  }

  private mutating func parseLegacy(_ data: Bytes, kind: RegistryEntry.Kind) throws {
    var reader = ByteReader(data, subject: "The card's registry", code: .invalidResponse)
    while !reader.isAtEnd {
      var entry = RegistryEntry(
        kind: kind, aid: try AID(reader.lengthPrefixed()), lifeCycle: try reader.byte(),
        privileges: Privileges(bytes: [try reader.byte()]))
      if kind == .loadFileWithModules {
        entry.modules = try (0..<reader.byte()).map { _ in try AID(reader.lengthPrefixed()) }
      }
      entries.append(entry)
    }
  }
}
