import Batch
import FoundationEssentials
import Scripting
import Support

/// How far a batch has come, over all stations.
struct BatchStatus {
  private let batch: Ledger.Summary
  private let unfinished: [LedgerEntry]
  private let revoked: Int
  private let looseEnds: Ledger.LooseEnds

  /// `finished` is this program's own run, if it has had one.
  init(_ name: String?, in ledger: Ledger, after finished: Claims? = nil) throws {
    batch = try ledger.batch(name)
    looseEnds = try ledger.looseEnds(in: batch.name, after: finished)
    let exceptions = try ledger.exceptions(in: batch.name)
    unfinished = exceptions.filter(\.isUnfinished)
    revoked = exceptions.count - unfinished.count
  }

  private var pending: Int { max(0, batch.rows - batch.issued - unfinished.count) }

  var isComplete: Bool { batch.issued == batch.rows }

  /// Set while a row that has failed is still bound to its card.
  var failure: SeshellError? {
    unfinished.first { $0.state == .failed }.map {
      SeshellError(.batchIncomplete, "Row \($0.number) failed on card \($0.card): \($0.message)")
    }
  }

  /// Whether a run must not end as if all were well. A hook that failed has stopped its own run, and so concerns
  /// only those that have a hook too.
  func hasLooseEnds(forRunWithHook hasHook: Bool) -> Bool {
    !looseEnds.abandoned.isEmpty || looseEnds.hooksDue.contains { hasHook || !$0.hasFailedHook }
  }

  /// Names each loose end, and what to do about it.
  var advice: [String] {
    let rows = looseEnds.abandoned.map { entry in
      "Row \(entry.number) is unfinished on card \(entry.card), and its run on \(entry.station) has ended. "
        + "Put that card in again, or use `batch release \(entry.number)`."
    }
    let hooks = looseEnds.hooksDue.map { entry in
      "Row \(entry.number) is issued on card \(entry.card), but its --on-success hook "
        + (entry.hasFailedHook ? "failed. " : "may not have run. ")
        + "To run it, add --repeat-hook \(entry.number) to the batch's command."
    }
    return rows + hooks
  }

  var sentence: String {
    let others = [(unfinished.count, "unfinished"), (pending, "waiting for a card"), (revoked, "revoked")]
    return "\(batch.name): \(batch.issued) of \(batch.rows) rows issued"
      + others.filter { $0.0 > 0 }.map { ", \($0) \($1)" }.joined() + "."
  }

  var report: Report {
    let rows = unfinished.map {
      [
        String($0.number), $0.state.rawValue, $0.card, $0.station, $0.reader, $0.time.ISO8601Format(),
        $0.message,
      ]
    }
    return Report(
      [
        "batch": .text(batch.name), "rows": .number(batch.rows), "issued": .number(batch.issued),
        "pending": .number(pending), "revoked": .number(revoked),
        "unfinished": .array(unfinished.map(\.json)), "hooksDue": .array(looseEnds.hooksDue.map(\.json)),
      ],
      lines: [sentence] + advice
        + (rows.isEmpty
          ? [] : Output.table([["ROW", "STATE", "CARD", "STATION", "READER", "TIME", "MESSAGE"]] + rows)))
  }
}
