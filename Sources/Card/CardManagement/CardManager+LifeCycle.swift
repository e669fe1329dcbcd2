import GlobalPlatform
import ISO7816
import Support

/// The life cycles of the card and its applications.
extension CardManager {
  /// `withAssociated` takes a domain's applications along.
  package func set(_ application: AID, locked: Bool, withAssociated: Bool) throws {
    guard application != domain.aid else {
      throw SeshellError(
        .conditionsNotSatisfied,
        "A domain that locks itself cannot unlock itself."
      ).advising(ManagementRemedy.lockFromAbove)
    }
    try domain.set(application, locked: locked, withAssociated: withAssociated)
  }

  /// Moves a supplementary domain that has been given its keys to PERSONALIZED.
  package func setDomainPersonalized() throws { try domain.setPersonalized() }

  /// Moves the card to `state`, unless it is there. Only locking can be undone.
  package func setLifeCycle(_ state: CardLifeCycle) throws {
    let current = try domain.status(of: .issuerDomain).entries.first?.lifeCycle
    if current == state.value { return }
    switch state {
    case .secured where current == CardLifeCycle.locked.value:
      break
    case .locked:
      let unlocking = access.options.wording(ManagementRemedy.unlockLater)
      try consent.requireConsent(to: "lock the card, so that no applet works until \(unlocking)")
    case .terminated:
      try requireIdentity(
        because: "Terminating destroys the card for good: nothing on it will ever work again.")
    case .initialized, .secured:
      try requireIdentity(
        because:
          "Once \(state), the card can never go back to an earlier state, "
          + "and a secured card may demand stronger channels and lock after failed attempts."
      )
    }
    // A card reaches SECURED only by way of INITIALIZED.
    if state == .secured, current == CardLifeCycle.readyValue { try domain.setCard(.initialized) }
    try domain.setCard(state)
  }
}
