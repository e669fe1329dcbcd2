import Database
import Support

extension Ledger {
  /// A job that fits the ledger as that was read, and the batch that it belongs to.
  package struct Admission {
    package let batch: String
    let job: Job
    let concealment: Concealment
    let allowsOtherBundles: Bool
    /// The last row that had a card, and those before it whose cards were not final.
    var lastRow = 0
    var unfinishedRows: [Int] = []
  }

  /// Finds the job's batch, and throws with the differences if the job would alter or repeat what is issued.
  /// It changes nothing, and holds no other station up.
  ///
  /// - Parameter name: By default the rows' file name, or that of the batch which this one is a copy of.
  package func admit(
    _ job: Job, named name: String?, concealment: Concealment, allowsOtherBundles: Bool,
    notice: (String) -> Void
  ) throws -> Admission {
    let batch = try name ?? batchName(of: job, concealment: concealment, notice: notice)
    var admission = Admission(
      batch: batch, job: job, concealment: concealment, allowsOtherBundles: allowsOtherBundles)
    var comparison = Comparison(job: job, concealment: concealment)
    try reading { try compareSetUp(of: admission, in: $0, by: &comparison) }
    try forEachEntry(in: batch) { entry in
      try comparison.compare(entry)
      admission.lastRow = entry.number
      if entry.isUnfinished { admission.unfinishedRows.append(entry.number) }
    }
    try comparison.conclude(advice: Self.resumingAdvice(for: batch))
    comparison.remarks.forEach(notice)
    return admission
  }

  /// Starts the batch, or resumes it with the job's rows. Other stations see this run as alive from here on.
  package func join(_ admission: Admission, station: String, notice: (String) -> Void) throws -> Claims {
    let batch = admission.batch
    try admission.concealment.prepareKey()
    let script = try admission.concealment.script()
    let revision = try admission.concealment.revision()
    let run = Int.random(in: 1...Int(Int32.max))
    try reading { try $0.announce(presence: run) }
    let isNew = try writing { store in
      try compareLatestWork(with: admission, in: store)
      let isNew = try store.run("SELECT 1 FROM seshell_batches WHERE name = ?1", .text(batch)).isEmpty
      try store.run(
        """
        INSERT INTO seshell_batches VALUES (?1, ?2, ?3, ?4, 0)
        ON CONFLICT (name) DO UPDATE SET script = ?2, revision = ?3, total = ?4
        """, .text(batch), .json(script), .text(revision), .integer(admission.job.count))
      for bundle in admission.job.script.bundles {
        try store.setCheckValues(.json(bundle.digests), of: bundle.ledgerLabel, in: batch)
      }
      return isNew
    }
    if isNew { notice("Starting the new batch \(batch) in the ledger \(description).") }
    return Claims(
      ledger: self, batch: batch, revision: revision, station: station, run: run,
      concealment: admission.concealment)
  }

  /// A file that was saved under another name must not get a second set of cards.
  private func batchName(of job: Job, concealment: Concealment, notice: (String) -> Void) throws -> String {
    let fileName = Self.defaultName(of: job)
    let others = try batches().map(\.name)
    guard !others.isEmpty, !others.contains(fileName) else { return fileName }
    var comparison = Comparison(job: job, concealment: concealment)
    guard let sieve = comparison.index.sieve() else { return fileName }
    var original: String?
    for other in others {
      var isSameScript: Bool?
      try forEachEntry(in: other, passing: sieve) { entry in
        guard entry.state != .revoked else { return }
        let rows = try comparison.index.rows(like: entry)
        guard let row = rows.first else { return }
        if isSameScript == nil {
          let stored = try concealment.restating(script: reading { try $0.script(of: other)?.lines ?? [] })
          isSameScript = try stored.map(\.text) == concealment.script().map(\.text)
        }
        if isSameScript == true, rows.contains(entry.number) {
          original = other
        } else {
          comparison.noteRepeat(of: entry, in: row)
        }
      }
    }
    if let original {
      notice(
        "These are the rows of the batch \(original), which is resumed. `--name NEW` would issue them anew.")
      return original
    }
    try comparison.conclude(advice: "Take them out, or add --name \(fileName) to give them further cards.")
    return fileName
  }

  private func compareSetUp(of admission: Admission, in store: any SQLStore, by comparison: inout Comparison)
    throws
  {
    // Until a card is issued, a mistake in the script or a bundle can still be mended.
    guard let stored = try store.script(of: admission.batch), stored.hasIssued else { return }
    try comparison.compare(script: stored.lines)
    for bundle in admission.job.script.bundles {
      guard let row = try store.checkValues(of: bundle.ledgerLabel, in: admission.batch) else { continue }
      comparison.compare(bundle, with: try row.json(0), isAllowed: admission.allowsOtherBundles)
    }
  }

  /// Compares what other stations may have done since `admit` read the ledger.
  private func compareLatestWork(with admission: Admission, in store: any SQLStore) throws {
    let batch = SQLValue.text(admission.batch)
    var comparison = Comparison(job: admission.job, concealment: admission.concealment)
    try compareSetUp(of: admission, in: store, by: &comparison)
    let exceptions = try store.run(
      "SELECT number FROM seshell_cards WHERE batch = ?1 AND state <> 'issued'", batch)
    let openRows = Set(try exceptions.map { try $0.integer(0) } + admission.unfinishedRows)
    var entries = try store.entries(where: "batch = ?1 AND number > ?2", batch, .integer(admission.lastRow))
    for number in openRows.sorted() where number <= admission.lastRow {
      entries += try store.entries(where: "batch = ?1 AND number = ?2", batch, .integer(number))
    }
    for entry in entries { try comparison.compare(entry) }
    try comparison.conclude(advice: Self.resumingAdvice(for: admission.batch))
  }

  private static func resumingAdvice(for batch: String) -> String {
    "To resume the batch \(batch), take that back, and keep the rows in their order; "
      + "`batch reissue ROW` frees an issued row for a correction. For a batch of its own, add --name NEW."
  }

  private static func defaultName(of job: Job) -> String {
    let file = job.file.path.split(separator: "/").last ?? "batch"
    return String(file.dropFirst().lastIndex(of: ".").map { file[..<$0] } ?? file)
  }
}

extension SQLStore {
  fileprivate func script(of batch: String) throws -> (lines: [Recorded], hasIssued: Bool)? {
    let rows = try run("SELECT script, issued FROM seshell_batches WHERE name = ?1", .text(batch))
    return try rows.first.map { row in (lines: try row.json(0), hasIssued: try row.integer(1) > 0) }
  }
}

extension BundleUse {
  /// Its name among a batch's check values. No key's label has a colon.
  fileprivate var ledgerLabel: String { "bundle:\(configuration.text)" }
}
