import Bundles
import GlobalPlatform
import ISO7816
import Presentment
import Scripting
import Support

extension SessionCore {
  /// What a terminal talks to, during emulation.
  var field: EmulatedField? { if case .emulating(_, let field, _) = mode { field } else { nil } }

  /// Whether the card is in a reader, and so has no field but the one that is relayed over the wire.
  package var isInReader: Bool { contactless == nil }

  /// What the user is told to do, during emulation.
  package var presentmentNotice: String? {
    guard field != nil, let bundle = connection?.bundle else { return nil }
    if isInReader { return "Leave the card in its reader: lifting it disarms it." }
    return bundle.manifest.presentment.notice
  }

  /// Presents `credential`, or with `nil` the wired one, without a reset on the way.
  /// With `inField`, a terminal is waiting already.
  package func emulate(_ credential: Credential?, detaching: Bool, inField: Bool = false) throws {
    var current: WiredConnection?
    if case .wired(let wired, _) = mode { current = wired }
    guard let credential = credential ?? current?.credential else {
      throw wrongState("Name the credential to emulate, or use `wired CRED` first.")
    }
    if current == nil { _ = try managementAccess(for: "Beginning card emulation") }
    let instance = try Self.instance(nil, of: credential)
    try requirePresentable(credential)
    let assertion = try beginTransaction(with: credential)
    guard let wired = current, wired.credential.identifier == credential.identifier else {
      try returnToManagement()
      try access().openTokens()
      return try access().withCard {
        try present(
          connect(to: credential, instance: instance, on: $0), holding: assertion, detaching: detaching,
          inField: inField)
      }
    }
    do {
      try wired.select()
      try present(wired, holding: assertion, detaching: detaching, inField: inField)
    } catch let error as SeshellError where !error.isCardLost {
      try reselect(wired)
      throw error
    }
  }

  func endCardEmulation() throws {
    guard case .emulating = mode else { throw wrongState("There is no card emulation to end.") }
    try returnToManagement()
  }

  /// What a terminal talks to during emulation.
  package func emulatedCard() throws -> any CardTransport {
    guard let field else { throw wrongState("Use `emulate` first.") }
    return field
  }

  /// Runs the built-in terminal: against the presented credential, or in management against the whole card.
  package func tap(bundle: AppletBundle?, fields: [String: String]) throws -> Report {
    let terminal = Terminal(catalog: configuration.catalog, runner: runner)
    if case .emulating(let wired, let field, _) = mode {
      return try terminal.tap(field, bundle: bundle ?? wired.bundle, fields: fields, dropsField: true)
    }
    guard case .management = mode else {
      throw wrongState("`tap` needs `emulate`, or `end` for a plain terminal.")
    }
    try access().openTokens()
    let wire = try access().channel.link.transport
    return try terminal.tap(
      contactless ?? wire, bundle: bundle, fields: fields, dropsField: contactless != nil)
  }

  /// Ends an emulation whose time is up.
  func expireEmulationIfDue() {
    guard case .emulating(let wired, _, let deadline) = mode, configuration.clock.instant() >= deadline else {
      return
    }
    do {
      try returnToManagement()
      configuration.notice(
        "Emulation of \(wired.credential.name) ended after \(PresentmentLimit.emulation.components.seconds) seconds."
      )
    } catch {
      configuration.notice(
        "Emulation timed out, and \(wired.credential.name) may stay armed until a reset. \(error)")
    }
    emit(.cardEmulationTimeout)
  }

  /// Asks for consent and then the passphrase. Declining returns the session to management.
  func authenticateUser(for credential: Credential) throws {
    guard try configuration.shouldPresent(credential) else {
      try returnToManagement()
      throw SeshellError(.userCanceledAuthorization, "Presenting \(credential.name) was declined.")
    }
    // A replay presents nothing to anyone.
    if configuration.recording?.isReplaying != true { try configuration.keystore.authenticateUser() }
  }

  /// Whether the user's passphrase was checked since this was last asked. A replay gives the recorded answer.
  private func takeUserVerification() throws -> Bool {
    guard let recording = configuration.recording else {
      return configuration.keystore.takeUserVerification()
    }
    let recorded = try recording.value("verified", isSecret: false) {
      String(configuration.keystore.takeUserVerification())
    }
    return recorded == "true"
  }

  /// Runs `authorize.sesh` on the selected credential. After a refusal the credential is left deselected.
  func arm(_ wired: WiredConnection, _ action: BundleRunner.Authorization) throws {
    do {
      try maintainOnFirstUse(wired)
      _ = try runner.authorize(action, on: wired, isVerified: takeUserVerification())
      try wired.channel.closeSecureChannel()
    } catch let error as SeshellError where !error.isCardLost {
      try wired.leave()
      throw error
    }
  }

  /// Takes back an arming, and hides the credential from the field unless its script says otherwise.
  func disarm(_ wired: WiredConnection) throws {
    var staysActive = false
    let outcome = Result {
      try wired.select()
      staysActive = try runner.authorize(.disarm, on: wired, isVerified: false).activation ?? false
    }
    // A script that fails must not leave the credential exposed.
    if case .failure(let error) = outcome, SeshellError(error).isCardLost { throw error }
    try wired.setActivated(staysActive)
    try wired.leave()
    try outcome.get()
  }

  private func expose(_ wired: WiredConnection, _ action: BundleRunner.Authorization) throws {
    try arm(wired, action)
    do {
      try wired.setActivated(true)
    } catch let error as SeshellError where !error.isCardLost {
      try disarm(wired)
      throw error
    }
    try wired.leave()
  }

  private func present(_ wired: WiredConnection, holding assertion: ByteLock, detaching: Bool, inField: Bool)
    throws
  {
    do {
      try expose(wired, detaching ? .detach : .arm)
    } catch let error as SeshellError where error.isCardLost {
      throw error.withUnknownOutcome.adding(
        "\(wired.credential.name) may be armed; `emulate` and then `end` takes that back.")
    }
    if detaching { return try enter(.management) }

    let link = contactless.map { CardLink($0) } ?? wired.channel.link
    let field = EmulatedField(
      instances: wired.contactlessInstances, transactions: wired.bundle?.manifest.presentment.events ?? [],
      send: link.transmit, deselect: contactless?.reset ?? wired.leave, emit: emit)
    try enter(
      .emulating(wired, field, deadline: configuration.clock.instant() + PresentmentLimit.emulation),
      holding: assertion)
    wake(PresentmentLimit.emulation)
    presentmentNotice.map(configuration.showPresentmentNotice)
    if inField { field.powerUp() } else { emit(.fieldStateChanged(info: .fieldAbsent)) }
  }
}
