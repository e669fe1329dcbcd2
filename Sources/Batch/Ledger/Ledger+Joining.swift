import Database
import Support

extension Ledger {
  /// Starts the batch, or resumes it with `job`'s rows. Throws with the differences if those would alter what is issued.
  ///
  /// - Parameters:
  ///   - name: By default the rows' file name, or that of the batch which this one is a copy of.
  ///   - onlyChecks: Leaves the ledger as it is.
  package func join(
    _ job: Job, named name: String?, concealment: Concealment, station: String, onlyChecks: Bool = false,
    notice: (String) -> Void
  ) throws -> Claims {
    let (script, revision) = (try concealment.script(), try concealment.revision())
    let joined = try writing { store in
      let scripts = try store.run("SELECT name, script, issued FROM seshell_batches ORDER BY name").map {
        (name: try $0.text(0), lines: try $0.json(1) as [Recorded], issued: try $0.integer(2))
      }
      var (comparison, joined) = (
        Comparison(job: job, concealment: concealment), name ?? Self.defaultName(of: job)
      )
      if name == nil, !scripts.contains(where: { $0.name == joined }) {
        // A file that was saved under another name must not get a second set of cards.
        for other in scripts where other.lines.map(\.text) == script.map(\.text) {
          guard try comparison.startsAlike(other.name, in: store) else { continue }
          notice(
            "These are the rows of the batch \(other.name), which is resumed. `--name NEW` would issue them anew."
          )
          joined = other.name
          break
        }
      }
      if let stored = scripts.first(where: { $0.name == joined }) {
        // Until a card is issued, a mistake in the script can still be mended.
        if stored.issued > 0 { comparison.compare(script: script, with: stored.lines) }
        try Self.forEachEntry(in: joined, fetching: { try $0(store) }) { try comparison.compare($0) }
        try comparison.conclude(batch: joined, notice: notice)
      }
      guard !onlyChecks else { return joined }
      try store.run(
        """
        INSERT INTO seshell_batches VALUES (?1, ?2, ?3, ?4, 0)
        ON CONFLICT (name) DO UPDATE SET script = ?2, revision = ?3, total = ?4
        """, .text(joined), .json(script), .text(revision), .integer(job.count))
      return joined
    }
    return Claims(ledger: self, batch: joined, revision: revision, station: station, concealment: concealment)
  }

  private static func defaultName(of job: Job) -> String {
    let file = job.file.path.split(separator: "/").last ?? "batch"
    return String(file.dropFirst().lastIndex(of: ".").map { file[..<$0] } ?? file)
  }
}

/// Gathers how a job differs from what the ledger says was issued.
private struct Comparison {
  let job: Job
  let concealment: Concealment
  private var differences: [String] = []
  private var changed: Set<String> = []
  private var hasDoubt = false

  init(job: Job, concealment: Concealment) { (self.job, self.concealment) = (job, concealment) }

  func startsAlike(_ batch: String, in store: any SQLStore) throws -> Bool {
    try store.entries(where: "batch = ?1 AND number <= 8", .text(batch)).contains { entry in
      guard entry.number <= job.count, !entry.details.cells.isEmpty else { return false }
      return try concealment.cells(of: entry.number).allSatisfy {
        entry.details.cells[$0.key]?.matches($0.value) != false
      }
    }
  }

  mutating func compare(script new: [Recorded], with old: [Recorded]) {
    for change in new.difference(from: old, by: { $0.matches($1) != false }) {
      changed.insert("The script has changed")
      switch change {
      case .remove(let offset, let line, _): differences.append("script, line \(offset + 1): - \(line.text)")
      case .insert(let offset, let line, _): differences.append("script, line \(offset + 1): + \(line.text)")
      }
    }
  }

  mutating func compare(_ entry: LedgerEntry) throws {
    guard entry.number <= job.count else {
      if entry.state == .revoked { return }
      changed.insert("Rows that have cards are gone")
      return differences.append(
        "\(job.file.path): row \(entry.number) is on card \(entry.card), and is missing.")
    }
    guard entry.state == .issued else { return }
    for (name, new) in try concealment.cells(of: entry.number).sorted(by: { $0.key < $1.key }) {
      guard let old = entry.details.cells[name], old.matches(new) != true else { continue }
      guard old.matches(new) == false else {
        hasDoubt = true
        continue
      }
      changed.insert("Issued rows have changed")
      differences.append(
        "\(job.file.path): line \(job.file.rows[entry.number - 1].line), column \(name): row \(entry.number) was issued with "
          + (old.text == new.text ? "another value." : "\"\(old.text)\", and now has \"\(new.text)\"."))
    }
  }

  func conclude(batch: String, notice: (String) -> Void) throws {
    if hasDoubt {
      notice(
        "Some rows were issued under another \(Concealment.keyLabel) key, so a change to their masked cells goes unnoticed here."
      )
    }
    guard !differences.isEmpty else { return }
    var error = SeshellError(
      .batchChanged,
      changed.sorted().map { $0 + ". " }.joined()
        + "No card was touched. To resume the batch \(batch), take that back, and keep the rows in their order; "
        + "`batch reissue ROW` frees an issued row for a correction. For a batch of its own, add --name NEW.")
    error.details = differences
    throw error
  }
}

extension ErrorCode {
  /// The script or an issued row is not what the ledger has.
  package static let batchChanged = ErrorCode("batchChanged", .usage)
  /// Rows failed, or the line stopped before its end.
  package static let batchIncomplete = ErrorCode("batchIncomplete", .refusal)
}
