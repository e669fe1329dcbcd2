import Bundles
import CardManagement
import CardScript
import GlobalPlatform
import ISO7816
import Scripting
import Support

extension SessionCore {
  /// Selects `instance`, or the first one. With `authorizing`, the user is authenticated and it is armed.
  /// A refusal before the card is touched leaves the session as it was.
  package func enterWiredMode(_ credential: Credential, instance: AID? = nil, authorizing: Bool = false)
    throws
  {
    let target = try Self.instance(instance, of: credential)
    let assertion = authorizing ? try beginTransaction(with: credential) : nil
    try returnToManagement()
    try access().openTokens()
    try access().withCard { card in
      let wired = try connect(to: credential, instance: target, on: card)
      if authorizing { try arm(wired, .wired) }
      try enter(.wired(wired, isArmed: authorizing), holding: assertion)
    }
  }

  /// Ends the mode without a word to the card, which has gone.
  package func cardWasRemoved() throws {
    if state != .invalid { try enter(.management) }
  }

  package func enterRawMode() throws {
    try returnToManagement()
    try access().openTokens()
    try enter(.raw(RawConnection(access: access())))
  }

  func endWiredMode() throws {
    guard case .wired = mode else { throw wrongState("There is no wired mode to end.") }
    try returnToManagement()
  }

  /// The card that APDUs go to in wired or raw mode.
  package func scriptCard() throws -> any ScriptCard {
    wasWireUsed = true
    return try connectedCard()
  }

  /// The same card, to look at: asking does not count as using the wire.
  package func connectedCard() throws -> any ScriptCard {
    switch mode {
    case .wired(let wired, _): return wired
    case .raw(let raw): return raw
    default: throw wrongState("APDUs need `wired CRED` or `raw` first.")
    }
  }

  /// Runs one of the wired credential's scripts, and leaves it selected with no secure channel.
  package func run(_ script: BundleScript, fields: [String: String]) throws -> Report {
    guard case .wired(let wired, _) = mode else {
      throw wrongState("`\(script.rawValue)` needs `wired CRED` first, or --credential CRED.")
    }
    wasWireUsed = true
    return try run(script, fields: fields, on: wired)
  }

  /// Runs the bundle's maintenance, with its default fields, the first time that this home presents a credential.
  func maintainOnFirstUse(_ wired: WiredConnection) throws {
    let registry = try access().registry
    let credential = wired.credential
    let card = wired.card.identity.text
    guard let bundle = wired.bundle, bundle.has(.maintain),
      (try? bundle.manifest.values(for: .maintain, from: [:])) != nil,
      try !registry.wasMaintained(credential.identifier, card: card)
    else { return }
    do {
      try run(.maintain, fields: [:], on: wired).lines.forEach(configuration.notice)
    } catch let error as SeshellError where error.code.category == .key || error.code == .tooManyFailures {
      // A station at a door has no keys to repair with, and trying again would count against the card.
      configuration.notice("\(credential.name) needs `maintain` where its keys are. \(error)")
      try registry.note(
        "maintain failed", card: card, identifier: credential.identifier, name: credential.name)
    }
  }

  private func run(_ script: BundleScript, fields: [String: String], on wired: WiredConnection) throws
    -> Report
  {
    let bundle = try configuration.catalog.bundle(wired.credential.configuration)
    guard bundle.has(script) else {
      throw SeshellError(.featureUnavailable, "The \(bundle.manifest.name) bundle has no \(script.fileName).")
    }
    let values = try bundle.manifest.values(for: script, from: fields)
    let card = wired.card.identity.text
    let identifier = wired.credential.identifier
    let outcome: BundleRunner.Outcome
    do {
      if script == .exchangeKeys, let domain = wired.ownDomain {
        try access().registry.noteUse(of: domain.masterLabel, card: card, by: identifier.text)
        try domain.takeOver(wired.credential.instances.map(\.plan.aid))
      }
      if wired.channel.selectedName != wired.instance.bytes { try wired.select() }
      outcome = try runner.run(script, on: wired, values: values)
    } catch let error as SeshellError where error.isCardLost {
      throw error.withUnknownOutcome.adding("Run `\(script.rawValue)` again.")
    } catch {
      try reselect(wired)
      throw error
    }
    do {
      let registry = try access().registry
      for label in outcome.keys { try registry.noteUse(of: label, card: card, by: identifier.text) }
      // New personal data may be another account's.
      if script == .personalize { try registry.unlinkAccount(of: identifier) }
      try registry.note(script.rawValue, card: card, identifier: identifier, name: wired.credential.name)
      try finish(outcome, on: wired)
    } catch {
      throw SeshellError(error).withUnknownOutcome.adding(
        "\(script.fileName) itself had succeeded; run `\(script.rawValue)` again to be sure of the rest.")
    }
    return outcome.report
  }

  /// Resets the card, which ends emulation and any arming. Wired mode selects its credential again.
  package func reset() throws -> ATR {
    if case .emulating = mode { try returnToManagement() }
    let channel = try access().channel
    return try channel.link.exclusively {
      try channel.reset()
      if case .wired(let wired, _) = mode { try reselect(wired) }
      return channel.link.transport.atr
    }
  }

  /// Selects an installed credential on `card`, which must be the one that it was listed on.
  func connect(to credential: Credential, instance: AID, on card: IdentifiedCard) throws -> WiredConnection {
    let first = try Self.instance(nil, of: credential)
    try EligibilityProbe.require(card.domain)
    guard try Credential.identifier(card: card.identity.text, instance: first) == credential.identifier else {
      throw SeshellError(
        .credentialDoesNotExist, "\(credential.name) is not on the card in the reader. See `list`.")
    }
    let wired = WiredConnection(
      credential, bundle: configuration.catalog.find(credential.configuration), card: card,
      instance: instance,
      access: try access())
    try wired.select()
    return wired
  }

  /// Goes back to the credential; if that fails, wired mode ends, since APDUs would reach something else.
  func reselect(_ wired: WiredConnection) throws {
    do {
      try wired.select()
    } catch {
      try enter(.management)
      throw error
    }
  }

  static func instance(_ wanted: AID?, of credential: Credential) throws -> AID {
    let aids = credential.instances.map(\.plan.aid)
    guard let first = aids.first else {
      throw SeshellError(
        .invalidCredentialState, "\(credential.name) is not installed. Run `recover`, or delete it.")
    }
    guard let wanted else { return first }
    guard aids.contains(wanted) else {
      throw SeshellError(
        .instanceDoesNotExist, "\(wanted) is not an instance of \(credential.name). See `list`.")
    }
    return wanted
  }

  private func finish(_ outcome: BundleRunner.Outcome, on wired: WiredConnection) throws {
    do {
      if let activated = outcome.activation { try wired.setActivated(activated) }
    } catch let error as SeshellError where !error.isCardLost {
      try reselect(wired)
      throw error
    }
    try reselect(wired)
  }
}
