import CAPFile
import ISO7816
import JavaCardVM
import Scripting
import Support
import Synchronization
import VirtualElement

/// The virtual cards that a run has open, and what they have said beyond their status words.
///
/// An applet's failure goes to standard error at once. The cause of a refusal waits, and is added to the error
/// that the refusal leads to, since many refusals are expected.
final class VirtualCards: Sendable {
  /// What goes to standard error as it happens.
  enum Verbosity {
    case nothing, failures, everything
  }

  private struct Note {
    let message: String?
    let failure: AppletFailure.Explanation?
  }

  private struct Entry {
    weak var card: VirtualCard?
  }

  private struct State {
    /// By path.
    var cards: [String: Entry] = [:]
    /// The latest for each status word since the last result; `nil` stands for a power cut.
    var notes: [UInt16?: Note] = [:]
    var verbosity = Verbosity.failures
  }

  private static let framesShown = 20

  let symbols = SymbolStore()
  private let state = Mutex(State())

  /// Opens a card, and makes it if it is missing.
  func open(_ name: String, in home: Home, profile: VirtualCard.Profile = .init(), lockWait: Double = 10)
    throws -> VirtualCard
  {
    let path = try home.virtualCard(name)
    let card = try VirtualCard(
      path: path, name: ReaderChoice.virtual(name).name, profile: profile, lockWait: lockWait
    ) {
      [self] diagnostic in
      let failure = diagnostic.failure?.explanation { symbols.debugBuild(of: $0, in: home) }
      take(Note(message: diagnostic.message, failure: failure), status: diagnostic.status)
    }
    state.withLock { state in
      state.cards = state.cards.filter { $0.value.card != nil }
      state.cards[path] = Entry(card: card)
    }
    return card
  }

  /// The card, if it is open. Opening it again would wait for its lock.
  func find(_ name: String, in home: Home) throws -> VirtualCard? { find(path: try home.virtualCard(name)) }

  func find(path: String) -> VirtualCard? { state.withLock { $0.cards[path]?.card } }

  func showing<Result>(_ verbosity: Verbosity, during body: () throws -> Result) rethrows -> Result {
    let outer = state.withLock { exchange(&$0.verbosity, with: verbosity) }
    defer { state.withLock { $0.verbosity = outer } }
    return try body()
  }

  /// The error, with the card's own account of the status word in it. `withStack` repeats an applet's failure,
  /// for output that is read without standard error.
  func explain(_ error: SeshellError, withStack: Bool) -> SeshellError {
    guard let note = takeNote(error.statusWord), error.statusWord != nil || error.code == .powerCut else {
      return error
    }
    guard let failure = note.failure else {
      return note.message.map { error.adding("The virtual card says: \($0)") } ?? error
    }
    guard withStack else { return error }
    var error = error.code == .powerCut ? error : error.adding(failure.summary + ".")
    error.details += failure.stack
    return error
  }

  /// The report of an APDU, with the applet's failure among its fields.
  func explain(_ report: Report, atPrompt: Bool) -> Report {
    guard state.withLock({ !$0.notes.isEmpty }) else { return report }
    guard let note = takeNote(report.status?.value), report.status != nil else { return report }
    guard let failure = note.failure else {
      if atPrompt, let message = note.message { Output.notice(message) }
      return report
    }
    var report = report
    report.fields.append(
      (
        "failure",
        .object([
          "message": .text(failure.summary + "."), "exception": .optional(failure.exception),
          "reason": .optional(failure.reason?.hex), "stack": .array(failure.stack.map(JSON.text)),
        ])
      ))
    return report
  }

  /// Where the power was last cut, if applet code was running.
  func takePlaceOfPowerCut() -> String? { takeNote(nil)?.failure?.stack.joined(separator: ", ") }

  private func takeNote(_ status: UInt16?) -> Note? {
    state.withLock { exchange(&$0.notes, with: [:])[status] }
  }

  private func take(_ note: Note, status: StatusWord?) {
    let verbosity = state.withLock { state in
      state.notes[status?.value] = note
      return state.verbosity
    }
    if let failure = note.failure, verbosity != .nothing {
      Output.notice(failure.summary + ".")
      for frame in failure.stack.prefix(Self.framesShown) { Output.diagnostic("  " + frame) }
      if failure.stack.count > Self.framesShown {
        Output.diagnostic("  and \(failure.stack.count - Self.framesShown) more")
      }
    } else if verbosity == .everything, let message = note.message, let status {
      Output.notice("\(status): \(message)")
    }
  }
}
