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
        for other in scripts {
          let isSameScript = other.lines.map(\.text) == script.map(\.text)
          try Self.forEachEntry(in: other.name, fetching: { try $0(store) }) { entry in
            guard entry.state != .revoked, case let rows = try comparison.rows(like: entry),
              let row = rows.first
            else { return }
            if isSameScript, rows.contains(entry.number) {
              joined = other.name
            } else {
              comparison.noteRepeat(of: entry, in: row)
            }
          }
        }
        if scripts.contains(where: { $0.name == joined }) {
          comparison = Comparison(job: job, concealment: concealment)
          notice(
            "These are the rows of the batch \(joined), which is resumed. `--name NEW` would issue them anew."
          )
        }
        try comparison.conclude(
          advice: "Take them out, or add --name \(joined) to give them further cards.", notice: notice)
      }
      if let stored = scripts.first(where: { $0.name == joined }) {
        // Until a card is issued, a mistake in the script can still be mended.
        if stored.issued > 0 { comparison.compare(script: script, with: stored.lines) }
        try Self.forEachEntry(in: joined, fetching: { try $0(store) }) { try comparison.compare($0) }
        try comparison.conclude(
          advice: "To resume the batch \(joined), take that back, and keep the rows in their order; "
            + "`batch reissue ROW` frees an issued row for a correction. For a batch of its own, add --name NEW.",
          notice: notice)
      } else if !onlyChecks {
        notice("Starting the new batch \(joined) in the ledger \(description).")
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
