import Bundles
import CardManagement
import CardScript
import Credentials
import Cryptography
import FoundationEssentials
import Keystore
import Presentment
import Scripting
import Support
import Synchronization
import Trace

/// What commands work with. The catalog, the keystore and the card are each opened on first use.
final class Workspace {
  let user: User
  let home: Home
  let keystore: Keystore
  /// The label that `--keys` gave before `gp put-keys` replaced those keys on the card.
  var retiredKeys: String?
  /// The intent assertion, which holds only while something keeps it.
  var assertion: PresentmentIntentAssertion?
  let events = EventLog()
  /// Set by `--clock manual`.
  let manualClock: ManualClock?
  private let scratch: ScratchHome?
  private let choice = ChosenReader()
  private var loadedCatalog: Catalog?
  private var session: CredentialSession?
  /// The card, where that was not chosen by the settings.
  private var element: SecureElement?
  private var notice: @Sendable (String) -> Void = Output.notice

  init(user: User) throws {
    self.user = user
    home = try Home(user.settings.home)
    let recording = try Self.openRecording(for: user.settings)
    user.settings.recording = recording
    manualClock =
      user.settings.isClockManual ? ManualClock(startingAt: Self.clock(for: recording).date()) : nil
    scratch = recording is Replay ? try ScratchHome(copying: home) : nil
    keystore = Keystore(path: (scratch?.home ?? home).keystore, passphrase: user.passphrase)
  }

  /// For one card of a batch.
  init(
    user: User, home: Home, keystore: Keystore, catalog: Catalog, element: SecureElement,
    notice: @escaping @Sendable (String) -> Void
  ) {
    self.user = user
    self.home = home
    self.keystore = keystore
    manualClock = nil
    scratch = nil
    loadedCatalog = catalog
    self.element = element
    self.notice = notice
  }

  private static func openRecording(for settings: Settings) throws -> (any Recording)? {
    guard let replayed = ReaderChoice.replayPath(in: settings.reader) else {
      return try settings.recordingPath.map {
        try Recorder(path: $0, keepsCardNumbers: settings.showsSecrets, notice: Output.notice)
      }
    }
    guard !replayed.isEmpty, settings.recordingPath == nil else {
      throw SeshellError(.invalidInput, "Write --reader replay:FILE, with a file and without --record.")
    }
    return try Replay(path: replayed)
  }

  private var registryPath: String { (scratch?.home ?? home).registry }

  private var randomness: Randomness {
    guard let recording = user.settings.recording else { return .system }
    return Randomness { count in try recording.randomBytes(count) { try Randomness.system.bytes(count) } }
  }

  var clock: SessionClock { manualClock.map(SessionClock.init) ?? Self.clock(for: user.settings.recording) }

  /// A replay takes place at the time of its recording.
  private static func clock(for recording: (any Recording)?) -> SessionClock {
    guard let time = (recording as? Replay)?.time else { return .system }
    return SessionClock(
      date: { Date(timeIntervalSince1970: Double(time)) }, instant: SessionClock.system.instant)
  }

  var catalog: Catalog {
    let catalog = loadedCatalog ?? Catalog(paths: home.catalogFolders)
    loadedCatalog = catalog
    return catalog
  }

  func reloadCatalog() { loadedCatalog = nil }

  var functions: FunctionTable {
    FunctionTable(
      keystore: keystore, randomness: randomness, now: clock.date, notice: notice,
      recording: user.settings.recording, lookups: registry.functions)
  }

  var bundleRunner: BundleRunner { BundleRunner(functions: functions, confirm: user.requireConsent) }

  /// The registry, for questions that concern no card in particular.
  var registry: Registry { Registry(path: registryPath, now: clock.date) }

  /// The reader, which is chosen once and then kept.
  func reader() throws -> ReaderChoice { try choice.resolve(user.settings) }

  /// Runs `body` on the credential session. Calls do not nest.
  func withSession<Result>(_ body: (SessionCore) throws -> Result) throws -> Result {
    let session = session ?? startSession()
    self.session = session
    var access = user.settings.access
    if access.keys == retiredKeys { access.keys = nil }
    do {
      return try session.perform { core in
        core.configuration.access = access
        core.configuration.catalog = catalog
        return try body(core)
      }
    } catch let error as SeshellError where error.code == .sessionInvalidated {
      self.session = nil
      throw error.adding("The next command does so.")
    }
  }

  /// The credential that a command's argument names. A start of it is enough only at the prompt.
  func credential(_ name: String, in core: SessionCore, by interpreter: Interpreter) throws -> Credential {
    try core.credentials.find(named: name, acceptingPrefix: interpreter.isAtPrompt)
  }

  /// Ends the session, which disarms whatever is still presented.
  /// - Parameter hasFailed: Whether the run has reported a failure already.
  func close(hasFailed: Bool) throws {
    defer { scratch?.remove() }
    guard let replay = user.settings.recording as? Replay else { return try endSession() }
    let isReported = replay.difference != nil && (hasFailed || user.source == .prompt)
    do { try endSession() } catch ErrorCode.replayMismatch {}
    // Cleaning up ignores a card's failures, so a difference may have gone unseen.
    if let difference = replay.difference {
      if !isReported { throw difference }
    } else if let line = replay.nextLine {
      Output.notice("The replay ended before line \(line) of the recording.")
    }
  }

  /// Lets go of the card. The next command starts another session.
  func endSession() throws {
    defer {
      session = nil
      element = nil
    }
    try session?.perform { core in
      if case .cardEmulation(let credential) = core.state {
        Output.notice(
          "Leaving ends the emulation of \(credential.name). `emulate --detach` lasts for a later `tap`.")
      }
      try core.invalidate()
    }
  }

  private func startSession() -> CredentialSession {
    var configuration = CredentialSession.Configuration(
      catalog: catalog, keystore: keystore, registryPath: registryPath)
    configuration.randomness = randomness
    configuration.clock = clock
    configuration.recording = user.settings.recording
    configuration.policy = user.settings.policy
    configuration.observe = { [events, now = clock.date] in events.add($0, at: now()) }
    configuration.access = user.settings.access
    configuration.notice = notice
    if user.source != .batch { configuration.progress = Output.progress }
    configuration.confirm = user.requireConsent
    // At the prompt, typing the command is the consent.
    configuration.shouldPresent = { [user] in
      try user.source == .prompt || user.agrees(to: "present \($0.name)")
    }
    let element =
      element
      ?? SecureElement { [choice, home, user] in
        try choice.resolve(user.settings).open(home: home, user: user)
      }
    return CredentialSession(element: element, configuration: configuration)
  }
}

private final class ChosenReader: Sendable {
  private let chosen = Mutex<ReaderChoice?>(nil)

  func resolve(_ settings: Settings) throws -> ReaderChoice {
    guard settings.readers.count <= 1 else {
      throw SeshellError(.invalidInput, "--reader is given twice, and only `batch` takes several readers.")
    }
    return try chosen.withLock { kept in
      let choice = try kept ?? ReaderChoice(settings.reader, timeout: settings.timeout)
      kept = choice
      return choice
    }
  }
}
