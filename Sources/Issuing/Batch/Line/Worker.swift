import Credentials
import FoundationEssentials
import ISO7816
import Scripting
import Support

/// What became of one card.
package struct Outcome {
  package enum Result: String {
    case issued
    /// It is bound to its row, and is undone and redone when it comes again.
    case failed
    /// Nothing was written to it, and it has no row.
    case refused
    /// It was issued before, and was left alone.
    case finished
    /// No row was left for it.
    case spare
  }

  package let reader: String
  package internal(set) var result = Result.refused
  package internal(set) var card: String?
  package internal(set) var entry: LedgerEntry?
  package internal(set) var error: SeshellError?
  /// What the script printed.
  package internal(set) var lines: [String] = []
}

/// Takes one card from its identification to its entry in the ledger.
final class Worker {
  let line: Line
  private let fed: FedCard
  var outcome: Outcome
  var hasReplacedKeys = false
  var scrubber = Scrubber(columns: [], cells: [])

  private var job: Job { line.job }
  var claims: Claims { line.claims }

  init(line: Line, card: FedCard) {
    self.line = line
    fed = card
    outcome = Outcome(reader: card.reader)
  }

  func run() -> Outcome {
    do {
      let bench = try fed.open()
      let handled = Result { try handle(on: bench) }
      // What counts has been recorded by now, and a card that is lifted a moment early is no worse for it.
      try? bench.close()
      try handled.get()
    } catch {
      outcome.error = SeshellError(error)
      outcome.error?.message = scrubber.message(SeshellError(error).message)
      if outcome.result == .failed { recordFailure() }
    }
    return outcome
  }

  private func handle(on bench: any Bench) throws {
    // Between two commands the link would otherwise reconnect, perhaps to a card that has taken this one's place.
    let link = try bench.withSession { try $0.access().channel.link }
    try link.exclusively {
      let (card, variables) = try CardIdentification.identity(of: bench, by: job.script)
      if job.script.prologue != nil { bench.assume(identity: card) }
      outcome.card = card
      try line.holding(card) {
        guard let entry = try admit(card, on: bench) else { return }
        try issue(entry, on: bench, variables: variables)
      }
    }
  }

  /// Returns the card's entry once that is durable, or `nil` if the card is to be left alone.
  private func admit(_ card: String, on bench: any Bench) throws -> LedgerEntry? {
    let entries = try claims.ledger.entries(ofCard: card)
    if !entries.isEmpty { fed.onBound() }
    if let other = entries.first(where: {
      $0.state == .revoked || ($0.isUnfinished && $0.batch != claims.batch)
    }) {
      throw SeshellError(
        .ineligible,
        other.state == .revoked
          ? "This card was revoked as row \(other.number) of \(other.batch). Destroy it."
          : "This card is the unfinished row \(other.number) of \(other.batch). Finish that batch with it first."
      )
    }
    let known = entries.first { $0.batch == claims.batch }
    if known == nil, let other = entries.first, !line.options.takesIssuedCards {
      throw SeshellError(
        .ineligible,
        "This card is somebody's: row \(other.number) of \(other.batch). If it is meant to get a row here too, add --reuse-cards."
      )
    }
    if let known, known.state == .issued {
      let applications = try known.details.applications.map(AID.init(hex:))
      guard try applications.isEmpty || bench.withSession({ try $0.inspector.holdsAny(of: applications) })
      else {
        throw CardIdentification.twin(card, of: "the card of row \(known.number), but not its contents")
      }
      outcome.result = .finished
      outcome.entry = known
      return nil
    }
    // Reading this proves the keys too, so a wrong key binds no row.
    let baseline =
      known == nil && job.script.addsContent ? try bench.withSession { try $0.inspector.contents() } : nil
    let entry = try line.reserving {
      try known.map { try claims.takeUp($0, reader: fed.reader, at: line.now()) }
        ?? claims.bind(card: card, reader: fed.reader, baseline: baseline, at: line.now())
    }
    outcome.result = entry == nil ? .spare : .failed
    outcome.entry = entry
    if entry != nil { fed.onBound() }
    return entry
  }

  private func issue(_ entry: LedgerEntry, on bench: any Bench, variables: [String: Value]) throws {
    scrubber = job.scrubber(for: entry.number)
    bench.filterTrace(with: scrubber.message)
    if entry.attempt > 1, let baseline = try entry.baseline {
      try bench.withSession {
        try $0.credentials.restore(
          baseline, undoing: entry.details.credentials, of: job.script.configurations)
      }
    }
    let variables = job.variables(of: entry.number, card: entry.card).merging(variables) { $1 }
    try Interpreter(table: observed(on: bench), functions: bench.functions, variables: variables) { _ in
    }
    .run(job.script.body)
    try bench.withSession { try $0.returnToManagement() }
    guard hasReplacedKeys || !line.options.mustReplaceKeys else {
      throw SeshellError(
        .conditionsNotSatisfied,
        "The script ended before `gp put-keys`, so the card keeps the public test key. Add --allow-test-key if that is meant."
      )
    }
    guard var finished = outcome.entry else { return }
    if line.options.onSuccess != nil {
      if let problem = hookProblem(with: finished) { throw SeshellError(.scriptFailed, problem) }
      finished.details.hook = .due
    }
    finished.state = .issued
    finished.time = line.now()
    do {
      try claims.record(finished)
    } catch let error as SeshellError where error.code == .storageFailure || error.code == .cancelled {
      throw error.adding("The ledger may have this card as issued. Put it in again to find out.")
    }
    outcome.result = .issued
    outcome.entry = finished
  }

  private func hookProblem(with entry: LedgerEntry) -> String? {
    Hook.problem(with: Hook.values(ofRow: entry.number, in: job, exports: entry.exports))
  }

  /// If the ledger does not take it, the row stays started, which resumes the same way.
  private func recordFailure() {
    guard var entry = outcome.entry else { return }
    // The feeder must still be told to put the card aside.
    if line.options.onFailure != nil, hookProblem(with: entry) != nil { outcome.entry?.details.exports = [:] }
    entry.state = .failed
    entry.time = line.now()
    entry.details.message = outcome.error?.message ?? ""
    try? claims.record(entry)
  }
}
