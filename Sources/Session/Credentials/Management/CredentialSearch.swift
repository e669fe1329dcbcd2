import Bundles
import CardManagement
import GlobalPlatform
import ISO7816
import Support

/// Finds the credentials of the catalog's bundles without the card's keys: by SELECT, and in the contactless
/// registry, which also has those that a contactless reader cannot select.
struct CredentialSearch {
  /// More instances of one bundle than any card holds; it ends a card's endless next occurrence.
  private static let occurrenceLimit = 256

  private(set) var records: [CredentialRecord] = []
  /// False if an instance answered without giving its AID, which then only the card's registry tells.
  private(set) var isComplete = true

  init(on card: IdentifiedCard, for catalog: Catalog, access: CardAccess) throws {
    var found: [AID] = []
    for bundle in catalog.bundles {
      let first = bundle.manifest.instances[0]
      if first.isFixed {
        let aid = try AID(first.stem)
        if try access.isSelectable(aid, on: card) { found.append(aid) }
      } else {
        found += try occurrences(of: first.stem, on: card)
      }
    }
    if let contactless = try ContactlessRegistry(on: access.channel) {
      found += try contactless.entries().map(\.aid)
      _ = try SecurityDomain(on: access.channel, aid: card.domain.aid)
    }
    let distinct = Set(found).sorted { $0.description < $1.description }
    records = try catalog.bundles.flatMap { try $0.recognize(distinct, on: card) }
  }

  /// The card's domain is selected before and after.
  private mutating func occurrences(of prefix: Bytes, on card: IdentifiedCard) throws -> [AID] {
    let channel = card.domain.channel
    var answer = try channel.select(prefix)
    guard answer.selectedSomething else { return [] }
    var found: [AID] = []
    while answer.selectedSomething, found.count < Self.occurrenceLimit {
      guard let aid = answer.selectedAID, aid.bytes.starts(with: prefix), aid.bytes != prefix else {
        isComplete = false
        break
      }
      // A card that ignores the request for the next one gives the same again.
      if found.contains(aid) { break }
      found.append(aid)
      answer = try channel.select(prefix, next: true)
    }
    _ = try SecurityDomain(on: channel, aid: card.domain.aid)
    return found
  }
}
