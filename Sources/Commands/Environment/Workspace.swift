import Credentials
import Keystore
import Scripting
import Support
import Synchronization

/// What commands work with. The catalog, the keystore and the card are each opened on first use.
final class Workspace {
  let user: User
  let home: Home
  let keystore: Keystore
  /// The label that `--keys` gave before `gp put-keys` replaced those keys on the card.
  var retiredKeys: String?
  private let choice = ChosenReader()
  private var loadedCatalog: Catalog?
  private var session: CredentialSession?

  init(user: User) throws {
    self.user = user
    home = try Home(user.settings.home)
    keystore = Keystore(path: home.keystore, passphrase: user.passphrase)
  }

  var catalog: Catalog {
    let catalog = loadedCatalog ?? Catalog(paths: home.catalogFolders)
    loadedCatalog = catalog
    return catalog
  }

  func reloadCatalog() { loadedCatalog = nil }

  var functions: FunctionTable {
    FunctionTable(
      keystore: keystore, randomness: .system, now: SessionClock.system.date, notice: Output.notice)
  }

  var bundleRunner: BundleRunner { BundleRunner(functions: functions, confirm: user.requireConsent) }

  /// The registry, for questions that concern no card in particular.
  var registry: Registry { Registry(path: home.registry, now: SessionClock.system.date) }

  /// The reader, which is chosen once and then kept.
  func reader() throws -> ReaderChoice { try choice.resolve(user.settings.reader) }

  /// Runs `body` on the credential session. Calls do not nest.
  func withSession<Result>(_ body: (SessionCore) throws -> Result) throws -> Result {
    let session = session ?? startSession()
    self.session = session
    var access = user.settings.access
    if access.keys == retiredKeys { access.keys = nil }
    return try session.perform { core in
      core.configuration.access = access
      core.configuration.catalog = catalog
      return try body(core)
    }
  }

  /// The credential that a command's argument names. A start of it is enough only at the prompt.
  func credential(_ name: String, in core: SessionCore, by interpreter: Interpreter) throws -> Credential {
    try core.credential(named: name, acceptingPrefix: interpreter.isAtPrompt)
  }

  /// Ends the session, which disarms whatever is still presented.
  func close() throws {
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
      catalog: catalog, keystore: keystore, registryPath: home.registry)
    configuration.notice = Output.notice
    configuration.progress = Output.progress
    configuration.confirm = user.requireConsent
    // At the prompt, typing the command is the consent.
    configuration.shouldPresent = { [user] in
      try user.source == .prompt || user.agrees(to: "present \($0.name)")
    }
    let element = SecureElement { [choice, home, user] in
      try choice.resolve(user.settings.reader).open(home: home, user: user)
    }
    return CredentialSession(element: element, configuration: configuration)
  }
}

private final class ChosenReader: Sendable {
  private let chosen = Mutex<ReaderChoice?>(nil)

  func resolve(_ text: String?) throws -> ReaderChoice {
    try chosen.withLock { kept in
      let choice = try kept ?? ReaderChoice(text)
      kept = choice
      return choice
    }
  }
}
