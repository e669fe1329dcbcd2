import ISO7816
import Support

/// The entries of one kind in a card's registry.
package struct RegistryListing: Sendable {
  private static let entryTemplate: UInt8 = 0xE3

  package var entries: [RegistryEntry] = []
  /// Entries with no usable AID, as the card sent them.
  package var unreadable: [Bytes] = []
  /// False when the card's answer was cut or malformed, so that entries may be missing.
  package var isComplete: Bool = true

  package init(_ data: Bytes, kind: RegistryEntry.Kind) {
    // No AID is E3 bytes long, so the first byte tells the two formats apart.
    if data.first == Self.entryTemplate {
      readTagged(data, kind: kind)
      return
    }
    do { try readLegacy(data, kind: kind) } catch { isComplete = false }
  }

  package func contains(_ aid: AID) -> Bool { entry(for: aid) != nil }

  package func entry(for aid: AID) -> RegistryEntry? { entries.first { $0.aid == aid } }

  private mutating func readTagged(_ data: Bytes, kind: RegistryEntry.Kind) {
    let found = TaggedEntry.all(in: data, template: UInt32(Self.entryTemplate))
    isComplete = found.isComplete
    for tagged in found.entries {
      if let entry = RegistryEntry(tagged, kind: kind) {
        entries.append(entry)
      } else if !tagged.bytes.isEmpty {
        unreadable.append(tagged.bytes)
      }
    }
  }

  private mutating func readLegacy(_ data: Bytes, kind: RegistryEntry.Kind) throws {
    var reader = ByteReader(data, subject: "The card's registry", code: .invalidResponse)
    while !reader.isAtEnd {
      let start = reader.offset
      let name = try reader.lengthPrefixed()
      // A longer one means that this is not the start of an entry at all.
      guard name.count <= 16 else { throw reader.malformed("an AID is too long") }
      let lifeCycle = try reader.byte()
      let privileges = Privileges(bytes: [try reader.byte()])
      let moduleCount = kind == .loadFileWithModules ? try reader.byte() : 0
      let modules = try (0..<moduleCount).map { _ in try reader.lengthPrefixed() }
      guard let aid = try? AID(name) else {
        unreadable.append(Bytes(data[start..<reader.offset]))
        continue
      }
      var entry = RegistryEntry(kind: kind, aid: aid, lifeCycle: lifeCycle, privileges: privileges)
      for module in modules {
        if let aid = try? AID(module) {
          entry.modules.append(aid)
        } else {
          entry.unreadable += module.lengthPrefixed
        }
      }
      entries.append(entry)
    }
  }
}
