import Bundles
import CardManagement
import GlobalPlatform
import ISO7816
import Support

extension CardAccess {
  /// Reads the card's credentials, inside a secure channel. It changes nothing.
  ///
  /// A card can cut its listing short without a sign, so whatever this home has registered and the listing
  /// lacks is asked for by SELECT before it is taken to be gone.
  /// - Parameter allowingGaps: Goes on even if the card's answer shows that it is cut short.
  func inventory(of card: IdentifiedCard, catalog: Catalog, allowingGaps: Bool = false) throws -> Inventory {
    var listing =
      try allowingGaps ? card.domain.status(of: .application) : card.domain.completeStatus(of: .application)
    let stored = try registry.records(card: card.identity.text)
    // Another domain's credentials, and those of other cards with no identity, are expected to be missing.
    let expectsAll = !listing.contains(card.domain.aid) && !card.identity.isAnonymous
    let expected = stored.filter { expectsAll || $0.unfinished != nil }.flatMap(\.applications)
    let missing = expected.filter { !listing.contains($0) }
    if !missing.isEmpty, channel.link.revision > .first {
      let answering = try missing.filter { try isSelectable($0, on: card) }
      try authenticateAgain(to: card)
      listing.entries += answering.map { RegistryEntry(kind: .application, aid: $0) }
      if let example = answering.first {
        listing.isComplete = false
        warnOnce(
          "The card's registry leaves out \(example), which is on the card. Credentials that this home does not know may be missing."
        )
      }
    }
    return try Inventory(listing, of: card, stored: stored, catalog: catalog)
  }

  /// Whether the card has an application of exactly this AID that can be selected. It needs no keys.
  /// The card's domain must be selected, since an applet may answer any SELECT; it is again afterwards.
  func isSelectable(_ aid: AID, on card: IdentifiedCard) throws -> Bool {
    let answer = try channel.select(aid.bytes)
    guard answer.selectedSomething else { return false }
    _ = try SecurityDomain(on: channel, aid: card.domain.aid)
    // A card takes the AID for the start of a longer one too.
    guard let name = answer.selectedAID, name.bytes.starts(with: aid.bytes) else { return true }
    return name == aid
  }
}
