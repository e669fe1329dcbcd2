import Support

/// Gathers how a job differs from what the ledger has, or repeats what another batch has issued.
struct Comparison {
  /// Rows that look alike once they are masked are compared in full, up to this many.
  private static let candidateLimit = 8

  private let job: Job
  private let concealment: Concealment
  private var differences: [String] = []
  private var changes: Set<String> = []
  private var hasDoubt = false
  private lazy var rowsByCells = Dictionary(grouping: 1...job.count) { [job] in
    job.scrubber(for: $0).shownCells
  }

  init(job: Job, concealment: Concealment) { (self.job, self.concealment) = (job, concealment) }

  /// The job's rows that have the values which `entry` was given.
  mutating func rows(like entry: LedgerEntry) throws -> [Int] {
    let shown = job.columns.compactMap { entry.details.cells[$0.column.name]?.text }
    guard shown.contains(where: { !$0.isEmpty }), let alike = rowsByCells[shown] else { return [] }
    let isAllMasked = shown.allSatisfy { $0 == Scrubber.mask }
    let candidates = alike.count > Self.candidateLimit && entry.number <= job.count ? [entry.number] : alike
    return try candidates.prefix(Self.candidateLimit).filter { number in
      try concealment.cells(of: number, placedAt: entry.number).allSatisfy {
        entry.details.cells[$0.key]?.matches($0.value) ?? !isAllMasked
      }
    }
  }

  mutating func compare(script new: [Recorded], with old: [Recorded]) {
    for change in new.difference(from: old, by: { $0.matches($1) != false }) {
      switch change {
      case .remove(let offset, let line, _):
        add("script, line \(offset + 1): - \(line.text)", as: "The script has changed")
      case .insert(let offset, let line, _):
        add("script, line \(offset + 1): + \(line.text)", as: "The script has changed")
      }
    }
  }

  mutating func compare(_ entry: LedgerEntry) throws {
    guard entry.state != .revoked else { return }
    guard entry.number <= job.count else {
      return add(
        "\(job.file.path): row \(entry.number) is on card \(entry.card), and is missing.",
        as: "Rows that have cards are gone")
    }
    guard entry.state == .issued else {
      // An unfinished row may be corrected. One that has moved would get a second card.
      let places = try rows(like: entry)
      guard let moved = places.first, !places.contains(entry.number) else { return }
      return add(
        "\(place(of: moved)): this was row \(entry.number), which is on card \(entry.card).",
        as: "Unfinished rows have moved")
    }
    for (name, new) in try concealment.cells(of: entry.number).sorted(by: { $0.key < $1.key }) {
      guard let old = entry.details.cells[name] else { continue }
      hasDoubt = hasDoubt || old.matches(new) == nil
      guard old.matches(new) == false else { continue }
      let values = old.text == new.text ? "another value" : "\"\(old.text)\", and now has \"\(new.text)\""
      add(
        "\(place(of: entry.number)), column \(name): row \(entry.number) was issued with \(values).",
        as: "Issued rows have changed")
    }
  }

  mutating func noteRepeat(of entry: LedgerEntry, in row: Int) {
    add(
      "\(place(of: row)): this is row \(entry.number) of \(entry.batch), on card \(entry.card).",
      as: "Another batch has some of these rows")
  }

  /// Throws if anything was found.
  func conclude(advice: String, notice: (String) -> Void) throws {
    if hasDoubt {
      notice(
        "Some rows were issued under another \(Concealment.keyLabel) key, so a change to their masked cells goes unnoticed here."
      )
    }
    guard !differences.isEmpty else { return }
    var error = SeshellError(
      .batchChanged, changes.sorted().map { $0 + ". " }.joined() + "No card was touched. " + advice)
    error.details = differences
    throw error
  }

  private func place(of row: Int) -> String { "\(job.file.path): line \(job.file.rows[row - 1].line)" }

  private mutating func add(_ difference: String, as change: String) {
    differences.append(difference)
    changes.insert(change)
  }
}

extension ErrorCode {
  /// The script or an issued row is not what the ledger has.
  package static let batchChanged = ErrorCode("batchChanged", .usage)
  /// Rows failed, or the line stopped before its end.
  package static let batchIncomplete = ErrorCode("batchIncomplete", .refusal)
}
