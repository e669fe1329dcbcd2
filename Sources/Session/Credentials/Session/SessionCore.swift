import Bundles
import CardManagement
import CardScript
import FoundationEssentials
import GlobalPlatform
import ISO7816
import Keystore
import Presentment
import Scripting
import Support

/// A session's state machine. It blocks, and is used only on the session's queue.
///
/// `CredentialSession` is its public face; the console calls it through `CredentialSession.perform`.
package final class SessionCore {
  enum Mode {
    case management
    /// The console's unguarded mode. To the library it looks like management.
    case raw(RawConnection)
    case wired(WiredConnection, isArmed: Bool)
    case emulating(WiredConnection, EmulatedField, deadline: ContinuousClock.Instant)
    case invalid
  }

  package var configuration: CredentialSession.Configuration
  /// Every mode but management and invalid holds the card exclusively.
  private(set) var mode = Mode.management
  let emit: @Sendable (CredentialSession.Event) -> Void
  /// Asks to be visited after a time, so that a deadline passes even if nobody calls.
  var wake: (Duration) -> Void = { _ in }
  /// The answer of the last `secureElementInfo()` in management.
  var lastInfo: SecureElementInfo?
  /// The names in the last listing, which include those that the registry lacks.
  var lastListedNames: [String] = []
  /// The intent assertion that was acquired last. Whoever asked for it keeps it alive.
  weak var assertion: PresentmentIntentAssertion?
  /// What a transaction holds, for as long as its mode lasts.
  private(set) var internalAssertion: ByteLock?
  /// When wired mode has been idle for too long, under a policy that has such a limit.
  var idleDeadline: ContinuousClock.Instant?
  /// Set by whatever talks to the wired credential during a call.
  var wasWireUsed = false
  /// Why the session ended, if it was not asked to.
  private var endCause: String?
  private let element: SecureElement
  private var opened: (access: CardAccess, field: (any CardTransport)?)?

  init(
    element: SecureElement, configuration: CredentialSession.Configuration,
    emit: @escaping @Sendable (CredentialSession.Event) -> Void
  ) {
    self.element = element
    self.configuration = configuration
    self.emit = emit
  }

  package var state: CredentialSession.State {
    switch mode {
    case .management, .raw: .management
    case .wired(let wired, _): .wired(credential: wired.credential)
    case .emulating(let wired, _, _): .cardEmulation(credential: wired.credential)
    case .invalid: .invalid
    }
  }

  package var isRaw: Bool { if case .raw = mode { true } else { false } }

  /// The credential that is wired or presented.
  var connection: WiredConnection? {
    switch mode {
    case .wired(let wired, _), .emulating(let wired, _, _): wired
    case .management, .raw, .invalid: nil
    }
  }

  /// The identity of the card that was last seen.
  var lastCard: String? { opened?.access.lastCard }

  /// The card, which is opened on first use.
  package func access() throws -> CardAccess {
    if case .invalid = mode { throw wrongState("") }
    let card = try opened ?? open()
    opened = card
    card.access.options = configuration.access
    card.access.directory = CatalogDirectory(catalog: configuration.catalog)
    return card.access
  }

  private func open() throws -> (access: CardAccess, field: (any CardTransport)?) {
    let interfaces = try element.open()
    let channel = CardChannel(
      interfaces.wire, randomness: configuration.randomness,
      revision: configuration.recording?.revision ?? .current)
    channel.onLoadProgress = configuration.progress
    let registry = Registry(
      path: configuration.registryPath, now: configuration.clock.date,
      isInBatch: configuration.access.isInBatch)
    let access = CardAccess(
      channel: channel, registry: registry, keystore: configuration.keystore,
      directory: CatalogDirectory(catalog: configuration.catalog), recording: configuration.recording,
      isInReader: interfaces.field == nil, notice: configuration.notice)
    return (access, interfaces.field)
  }

  /// Lets go of the card in management, until it is next needed. A recording needs one unbroken connection.
  func closeIdleCard() {
    if case .management = mode, configuration.recording == nil { opened = nil }
  }

  /// The card's own contactless interface, if it has one.
  var contactless: (any CardTransport)? { opened?.field }

  var runner: BundleRunner {
    BundleRunner(
      functions: FunctionTable(
        keystore: configuration.keystore, randomness: configuration.randomness, now: configuration.clock.date,
        notice: configuration.notice, recording: configuration.recording,
        lookups: Registry(path: configuration.registryPath, now: configuration.clock.date).functions),
      confirm: configuration.confirm)
  }

  /// Changes the mode, and takes or gives back the card as that needs.
  func enter(_ next: Mode, holding assertion: ByteLock? = nil) throws {
    func holdsCard(_ mode: Mode) -> Bool {
      switch mode {
      case .management, .invalid: false
      case .raw, .wired, .emulating: true
      }
    }
    if holdsCard(next), !holdsCard(mode) { try access().channel.link.acquire() }
    if holdsCard(mode), !holdsCard(next) {
      opened?.access.channel.forget()
      opened?.access.channel.link.release()
    }
    if case .emulating(_, let field, _) = mode { field.isPresent = false }
    mode = next
    internalAssertion = assertion
    idleDeadline = nil
    restartIdleLimit()
  }

  /// Runs one call from outside: it applies a passed deadline first, and a lost card ends the mode.
  func call<Result>(_ body: () throws -> Result) throws -> Result {
    applyDeadlines()
    wasWireUsed = false
    defer {
      if wasWireUsed { restartIdleLimit() }
      opened?.access.retryTokensIfIdle()
    }
    do {
      return try body()
    } catch let error as SeshellError where error.isCardLost && state != .invalid {
      try enter(.management)
      throw error
    }
  }

  /// Leaves raw mode, wired mode or emulation. The session is in management afterwards even if this throws.
  package func returnToManagement() throws {
    let leaving = mode
    if case .invalid = leaving { throw wrongState("") }
    if case .management = leaving { return }
    let channel = try access().channel
    let assertion = internalAssertion
    // Others may present only once this credential has been disarmed.
    defer { withExtendedLifetime(assertion) {} }
    try channel.link.exclusively {
      let rawOutcome = Result { if case .raw(let raw) = leaving { try raw.leave() } }
      try enter(.management)
      try rawOutcome.get()
      switch leaving {
      case .wired(let wired, let isArmed): try isArmed ? disarm(wired) : wired.leave()
      case .emulating(let wired, let field, _):
        try field.reset()
        try disarm(wired)
      case .raw, .management, .invalid: break
      }
    }
  }

  /// Ends the session and closes the card.
  package func invalidate(because cause: String? = nil) throws {
    if case .invalid = mode { return }
    defer {
      assertion?.relinquish()
      mode = .invalid
      internalAssertion = nil
      opened = nil
      endCause = cause
      emit(.sessionInvalidated(reason: .sessionInvalidated))
    }
    try returnToManagement()
  }

  /// The card, for an operation that is legal only in management.
  package func managementAccess(for operation: String) throws -> CardAccess {
    guard case .management = mode else {
      throw wrongState("\(operation) works only in management. Use `end` first.")
    }
    return try access()
  }

  /// The error for a call that the current mode does not allow.
  func wrongState(_ advice: String) -> SeshellError {
    let situation: String
    switch mode {
    case .invalid:
      return SeshellError(
        .sessionInvalidated, "The session has ended\(endCause.map { ": " + $0 } ?? ""). Start a new one.")
    case .management: situation = "in management"
    case .raw: situation = "in raw mode"
    case .wired(let wired, _): situation = "wired to \(wired.credential.name)"
    case .emulating(let wired, _, _): situation = "emulating \(wired.credential.name)"
    }
    return SeshellError(.invalidSessionState, "The session is \(situation). \(advice)")
  }
}
