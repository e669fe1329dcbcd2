import ISO7816
import Presentment
import Support

extension SessionCore {
  var arbiter: PresentmentArbiter {
    PresentmentArbiter(registryPath: configuration.registryPath, clock: configuration.clock)
  }

  // MARK: Eligibility

  /// Throws why `credential` cannot be presented, as far as that is known without the card.
  func requirePresentable(_ credential: Credential) throws {
    _ = try Self.instance(nil, of: credential)
    let manifest = try configuration.catalog.bundle(credential.configuration).manifest
    guard credential.instances.contains(where: { manifest.isContactless($0.plan.aid) }) else {
      throw SeshellError(
        .featureUnavailable,
        "\(credential.name) has no contactless instance: its bundle lists no contactlessPrefixes that fit one."
      )
    }
  }

  /// Why the card, or `credential` on it, cannot be presented; `nil` if it can. It needs no keys.
  package func objection(toPresenting credential: Credential?) throws -> SeshellError? {
    let access = try managementAccess(for: "Checking eligibility")
    do {
      try access.withCard { card in
        try EligibilityProbe.require(card.domain)
        guard let credential else { return }
        try requirePresentable(credential)
        try connect(to: credential, instance: Self.instance(nil, of: credential), on: card).leave()
      }
      return nil
    } catch let error as SeshellError
      where error.code.category == .refusal || error.code == .invalidProductConfigID
    {
      return error
    }
  }

  // MARK: Assertions

  /// The caller keeps the result for as long as it should hold. It does not touch the card.
  package func acquireAssertion() throws -> PresentmentIntentAssertion {
    guard state != .invalid, internalAssertion == nil else {
      throw wrongState("Its transaction has an assertion of its own. Use `end` first.")
    }
    guard assertion?.state != .active else {
      throw SeshellError(
        .invalidSessionState, "This session holds a presentment assertion already. Release it first.")
    }
    let acquired = try arbiter.acquire { [emit] in emit(.presentmentIntentAssertionTimeout) }
    assertion = acquired
    return acquired
  }

  /// Whether another session holds an assertion, its own or a transaction's. It does not touch the card.
  package func isSuppressed() throws -> Bool {
    try arbiter.isAsserted(beyond: assertion, and: internalAssertion)
  }

  package var isInTransaction: Bool { internalAssertion != nil }

  /// Takes the internal assertion and authenticates the user. The result is for `enter(_:holding:)`.
  func beginTransaction(with credential: Credential) throws -> ByteLock {
    if state == .invalid { throw wrongState("") }
    let held: ByteLock
    do {
      held = try arbiter.beginTransaction(besides: assertion)
    } catch let error as SeshellError where error.code == .resourceUnavailable {
      // As when the user declines, the session goes back to management.
      try returnToManagement()
      throw error
    }
    try authenticateUser(for: credential)
    assertion?.relinquish()
    return held
  }

  // MARK: The default credential

  package func defaultCredential() throws -> Credential? {
    let access = try managementAccess(for: "Reading the default credential")
    return try access.channel.link.exclusively {
      let stored = try access.withCard { try access.registry.defaultCredential(card: $0.identity.text) }
      do {
        return try stored.map { try credential(named: $0, acceptingPrefix: false) }
      } catch ErrorCode.credentialDoesNotExist {
        return nil
      }
    }
  }

  package func setDefaultCredential(_ credential: Credential?) throws {
    let access = try managementAccess(for: "Setting the default credential")
    if let credential, let objection = try objection(toPresenting: credential) { throw objection }
    try access.withCard {
      try access.registry.setDefaultCredential(credential?.identifier, card: $0.identity.text)
    }
  }

  package func requireDefaultCredential() throws -> Credential {
    guard let credential = try defaultCredential() else {
      throw SeshellError(
        .conditionsNotSatisfied, "This card has no default credential. Choose one with `default CRED`.")
    }
    return credential
  }

  /// Authenticates the user and presents the default credential; `nil` if another session holds an assertion.
  package func presentDefault(inField: Bool) throws -> Credential? {
    guard case .management = mode else {
      throw wrongState("The default credential is presented only from management. Use `end` first.")
    }
    // Asked first, since whoever holds the assertion may hold the card too.
    guard try !isSuppressed() else { return nil }
    let credential = try requireDefaultCredential()
    try emulate(credential, detaching: false, inField: inField)
    return credential
  }

  // MARK: Time limits

  /// Applies every limit that has passed.
  package func applyDeadlines() {
    assertion?.expireIfDue()
    expireEmulationIfDue()
    guard case .wired(let wired, _) = mode, let idleDeadline, configuration.clock.instant() >= idleDeadline
    else { return }
    let cause =
      "\(wired.credential.name) got no APDU for \(PresentmentLimit.wiredIdle.components.seconds) seconds "
      + "in wired mode, which is the limit under the apple policy"
    configuration.notice("The session has ended: \(cause).")
    do { try invalidate(because: cause) } catch {
      configuration.notice("\(wired.credential.name) may stay armed until a reset. \(error)")
    }
  }

  /// Starts the wired idle limit again, if the policy has one.
  func restartIdleLimit() {
    guard configuration.policy == .apple, case .wired = mode else { return }
    idleDeadline = configuration.clock.instant() + PresentmentLimit.wiredIdle
    wake(PresentmentLimit.wiredIdle)
  }
}
