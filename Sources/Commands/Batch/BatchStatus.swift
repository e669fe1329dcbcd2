import Batch
import FoundationEssentials
import Scripting
import Support

/// How far a batch has come, over all stations.
struct BatchStatus {
  private let batch: Ledger.Summary
  private let unfinished: [LedgerEntry]
  private let revoked: Int

  init(_ name: String?, in ledger: Ledger) throws {
    batch = try ledger.batch(name)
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
        "unfinished": .array(unfinished.map(\.json)),
      ],
      lines: [sentence]
        + (rows.isEmpty
          ? [] : Output.table([["ROW", "STATE", "CARD", "STATION", "READER", "TIME", "MESSAGE"]] + rows)))
  }
}
