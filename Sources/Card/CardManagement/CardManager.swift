import GlobalPlatform
import ISO7816
import Support

/// Asks whoever is responsible for a card. Each method throws unless they agree.
package protocol Consent {
  /// - Parameter action: Such as "delete Office".
  func requireConsent(to action: String) throws
  /// For something that cannot be undone, which takes naming the card.
  func requireIdentity(of card: String, because warning: String) throws
}

/// For a caller whose request is itself the consent, such as one that deletes a credential by its name.
/// It agrees to nothing that cannot be undone.
package struct ImplicitConsent: Consent {
  package init() {}

  package func requireConsent(to action: String) {}

  package func requireIdentity(of card: String, because warning: String) throws {
    throw SeshellError(.conditionsNotSatisfied, "\(warning) That takes consent which names the card \(card).")
  }
}

/// The operations that change a card, each with its safeguards and its record. Every front calls these.
///
/// It works inside a secure channel to the card's domain, which `CardAccess.asOwner` opens.
package struct CardManager {
  package let card: IdentifiedCard
  package let access: CardAccess
  /// Gives INSTALL and DELETE their tokens, and gathers their receipts.
  package var delegation = DelegatedManagement()
  let consent: any Consent

  package init(card: IdentifiedCard, access: CardAccess, consent: any Consent) {
    self.card = card
    self.access = access
    self.consent = consent
  }

  package var domain: SecurityDomain { card.domain }

  /// The manager of another domain on the same card, which needs a secure channel of its own.
  package func managing(_ other: SecurityDomain) -> CardManager {
    CardManager(
      card: IdentifiedCard(domain: other, identity: card.identity), access: access, consent: consent)
  }

  func requireIdentity(because warning: String) throws {
    try consent.requireIdentity(of: card.identity.text, because: warning)
  }
}
