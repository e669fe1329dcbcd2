import CAPFile
import Support
import Synchronization
import VirtualElement

/// A home's virtual cards, and those among them that this run has open.
package final class VirtualCards: Sendable {
  package static let usualLockWait: Double = 10

  private struct OpenCard {
    weak var card: VirtualCard?
  }

  /// What the open cards have said beyond their status words.
  package let diagnostics: CardDiagnostics
  package let symbols: SymbolStore
  private let home: Home
  private let settings: CurrentSettings
  private let messages: any Messages
  /// By path.
  private let openCards = Mutex<[String: OpenCard]>([:])

  init(home: Home, settings: CurrentSettings, messages: any Messages) {
    self.home = home
    self.settings = settings
    self.messages = messages
    diagnostics = CardDiagnostics(messages: messages)
    symbols = SymbolStore(home: home)
  }

  /// Opens a card, and makes it if it is missing.
  func open(_ name: String, profile: VirtualCard.Profile = .init(), lockWait: Double = usualLockWait) throws
    -> VirtualCard
  {
    let path = try home.virtualCard(name)
    let card = try VirtualCard(
      path: path, name: ReaderChoice.virtual(name).name, profile: profile, lockWait: lockWait
    ) { [diagnostics, symbols] diagnostic in
      let failure = diagnostic.failure?.explanation(debugBuild: symbols.debugBuild(of:))
      diagnostics.add(message: diagnostic.message, failure: failure, status: diagnostic.status)
    }
    openCards.withLock { cards in
      cards = cards.filter { _, open in open.card != nil }
      cards[path] = OpenCard(card: card)
    }
    return card
  }

  /// The card, if this run has it open. Opening it again would wait for its lock.
  package func find(path: String) -> VirtualCard? {
    openCards.withLock { cards in cards[path]?.card }
  }

  /// The card that the run works on, or would if a reader had to be chosen.
  private var ownName: String? {
    guard let reader = settings.value.reader else { return Home.defaultVirtualCard }
    return ReaderChoice.virtualCard(in: reader)
  }

  /// The name that was given, or else that of the run's own card.
  package func name(_ given: String?) throws -> String {
    guard let name = given ?? ownName else {
      throw SeshellError(.invalidInput, "The reader is no virtual card.")
        .advising(WorkspaceRemedy.nameVirtualCard)
    }
    return name
  }

  /// The card, opened. Only the one that the settings name as the reader is made if it is missing.
  package func card(named name: String) throws -> VirtualCard {
    let isReader = ReaderChoice.virtualCard(in: settings.value.reader) == name
    let path = try isReader ? home.virtualCard(name) : home.existingVirtualCard(name)
    return try find(path: path) ?? open(name)
  }

  /// Keeps the symbols of a file that may be on its way to a virtual card. Loading does not depend on that.
  package func keepSymbols(of file: CAPFile) {
    guard file[.debug] != nil else { return }
    let isReaderVirtual = ReaderChoice.virtualCard(in: settings.value.reader) != nil
    guard isReaderVirtual || !home.virtualCards.isEmpty else { return }
    do {
      try symbols.add(file)
    } catch {
      messages.notice("Call stacks will have no names for \(file.packageAID). \(messages.text(of: error))")
    }
  }
}
