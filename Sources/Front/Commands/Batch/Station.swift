import Batch
import Bundles
import Credentials
import Cryptography
import Keystore
import Scripting
import Support
import Synchronization

/// What a batch's workers share on one machine: the keystore, unlocked once, and the settings for every card.
final class Station: Sendable {
  let home: Home
  let keystore: Keystore
  private let catalog: Catalog
  private let settings: Settings
  private let isRehearsal: Bool
  private let shownNotices = Mutex<Set<String>>([])

  /// `passphrase` is asked once for the keystore, and once for each token.
  init(
    home: Home, catalog: Catalog, settings: Settings, isRehearsal: Bool,
    passphrase: @escaping @Sendable (Keystore.Purpose) throws -> Secret
  ) {
    self.home = home
    self.catalog = catalog
    self.settings = settings
    self.isRehearsal = isRehearsal
    let secrets = Mutex<[String?: Secret]>([:])
    keystore = Keystore(path: home.keystore) { purpose in
      let token: String? = if case .tokenPIN(let token) = purpose { token } else { nil }
      return try secrets.withLock { kept in
        let secret = try kept[token] ?? passphrase(purpose)
        kept[token] = secret
        return secret
      }
    }
  }

  /// Shows each notice once, since most would come for every card.
  func notice(_ text: String) {
    if shownNotices.withLock({ $0.insert(text).inserted }) { Output.notice(text) }
  }

  /// In a rehearsal, these would be about cards and keys that are thrown away.
  private func sessionNotice(_ text: String) {
    if !isRehearsal { notice(text) }
  }

  /// - Parameter openingNow: Throws `resourceUnavailable` at once for a virtual card that another program has.
  func card(in reader: ReaderChoice, openingNow: Bool = false) throws -> FedCard {
    let user = User(settings: settings, source: .batch)
    user.settings.readers = [reader.name]
    var opened = openingNow ? try reader.open(home: home, user: user, lockWait: 0) : nil
    return FedCard(reader: reader.name) { [self] in
      // Only the session keeps the card, so that it is free again when that ends.
      nonisolated(unsafe) let card = try opened.take() ?? reader.open(home: home, user: user)
      let element = SecureElement { card }
      return CardBench(
        Workspace(
          user: user, home: home, keystore: keystore, catalog: catalog, element: element,
          notice: sessionNotice))
    }
  }
}

final class CardBench: ScriptHost {
  private let workspace: Workspace

  init(_ workspace: Workspace) { self.workspace = workspace }

  var commands: StatementTable { CommandTable.statements(for: workspace) }
  var functions: FunctionTable { workspace.functions }

  func withSession<Result>(_ body: (SessionCore) throws -> Result) throws -> Result {
    try workspace.withSession(body)
  }
  func assume(identity: String) { workspace.user.settings.access.assumedIdentity = identity }
  func consenting<Result>(_ body: () throws -> Result) rethrows -> Result {
    let before = workspace.user.settings.consents
    workspace.user.settings.consents = true
    defer { workspace.user.settings.consents = before }
    return try body()
  }
  func filterTrace(with filter: @escaping @Sendable (String) -> String) {
    if !workspace.user.settings.showsSecrets { workspace.user.settings.traceFilter = filter }
  }
  func close() throws { try workspace.close(hasFailed: false) }
}
