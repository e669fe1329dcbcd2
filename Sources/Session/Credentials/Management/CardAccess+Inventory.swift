import Bundles
import CardManagement
import GlobalPlatform
import ISO7816
import Support

extension CardAccess {
  /// An AID that no card is expected to have.
  private static let unusedAID = AID(rid: 0xF0_5345_5348, pix: Bytes("unused".utf8))

  /// Reads the card's credentials, inside a secure channel. It changes nothing.
  ///
  /// - Parameter allowingGaps: Goes on even if the card's answer shows that it is cut short.
  func inventory(of card: IdentifiedCard, catalog: Catalog, allowingGaps: Bool = false) throws -> Inventory {
    let given =
      try allowingGaps ? card.domain.status(of: .application) : card.domain.completeStatus(of: .application)
    let stored = try registry.records(card: card.identity.text)
    let listing = try addingOmitted(to: given, of: card, stored: stored)
    return try Inventory(listing, of: card, stored: stored, catalog: catalog)
  }

  /// A card can cut its listing short without a sign, so whatever this home has registered and the listing
  /// lacks is asked for by its AID before it is taken to be gone.
  func addingOmitted(to listing: RegistryListing, of card: IdentifiedCard, stored: [CredentialRecord]) throws
    -> RegistryListing
  {
    guard channel.link.revision > .first else { return listing }
    // Another domain's credentials, and those of other cards with no identity, are expected to be missing.
    let expectsAll = !listing.contains(card.domain.aid) && !card.identity.isAnonymous
    let expected = stored.filter { expectsAll || $0.unfinished != nil }.flatMap(\.applications)
    let missing = expected.filter { !listing.contains($0) }
    // GET STATUS also finds one that is locked or deactivated, but not every card searches by AID.
    var omitted = try missing.compactMap(card.domain.entry(ofApplication:))
    let unconfirmed = missing.filter { aid in !omitted.contains { $0.aid == aid } }
    if !unconfirmed.isEmpty {
      for aid in unconfirmed where try isSelectable(aid, on: card) {
        omitted.append(RegistryEntry(kind: .application, aid: aid))
      }
      try authenticateAgain(to: card)
    }
    guard let example = omitted.first else { return listing }
    warnOnce(
      "The card's registry leaves out \(example.aid), which is on the card. "
        + "Credentials that this home does not know may be missing."
    )
    var extended = listing
    extended.entries += omitted
    extended.isComplete = false
    return extended
  }

  /// Whether the card has an application of exactly this AID that can be selected. It needs no keys.
  /// The card's domain must be selected, since an applet may answer any SELECT; it is again afterwards.
  func isSelectable(_ aid: AID, on card: IdentifiedCard) throws -> Bool {
    let answer = try trySelecting(aid, on: card)
    guard answer.selectedSomething else { return false }
    // A card takes the AID for the start of a longer one too.
    if let name = answer.selectedAID, name.bytes.starts(with: aid.bytes) { return name == aid }
    // An answer without the AID proves nothing on a card that gives it to any SELECT.
    return try trySelecting(Self.unusedAID, on: card) != answer
  }

  /// The answer to SELECT, after which the card's domain is selected again.
  private func trySelecting(_ aid: AID, on card: IdentifiedCard) throws -> ResponseAPDU {
    let answer = try channel.select(aid.bytes)
    if answer.selectedSomething { _ = try SecurityDomain(on: channel, aid: card.domain.aid) }
    return answer
  }
}
