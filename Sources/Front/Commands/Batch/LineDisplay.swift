import Batch
import Support
import Synchronization

/// The operator's view of the line: a verdict for each card, with the progress of all stations.
final class LineDisplay: Sendable {
  /// The rate is taken over this many cards, so that it recovers from a break.
  private static let window = 100

  private let claims: Claims
  private let samples: Mutex<[(time: ContinuousClock.Instant, issued: Int)]>

  init(_ claims: Claims) throws {
    self.claims = claims
    samples = Mutex([(.now, try claims.ledger.batch(claims.batch).issued)])
  }

  func show(_ outcome: Outcome) {
    let subject =
      (outcome.entry.map { "row \($0.number), " } ?? "") + (outcome.card.map { "card \($0) in " } ?? "")
    let (label, style, remark): (String, Style, String) =
      switch outcome.result {
      case .issued: ("PASS", .green, progress)
      case .failed, .refused: ("FAIL", .red, outcome.error?.message ?? "")
      case .finished: ("DONE", .yellow, "It was issued before, and was left alone.")
      case .spare: ("IDLE", .yellow, "No row is left for it, so it was left alone.")
      }
    samples.withLock { _ in
      Output.diagnostic("\(subject)\(outcome.reader): \(remark)", label: label, in: style)
      for line in outcome.lines { Output.diagnostic("     " + line) }
    }
  }

  private var progress: String {
    guard let batch = try? claims.ledger.batch(claims.batch) else { return "" }
    let first = samples.withLock { samples in
      samples = samples.suffix(Self.window) + [(.now, batch.issued)]
      return samples[0]
    }
    let rate =
      Double(max(1, batch.issued - first.issued))
      / max(0.001, (ContinuousClock.now - first.time) / .seconds(1))
    let left = Int((Double(batch.rows - batch.issued) / rate).rounded(.up))
    let clock = [left / 60 % 60, left % 60].map { ($0 < 10 ? ":0" : ":") + String($0) }.joined()
    let pace = rate >= 5 ? "\(Int(rate.rounded())) a second" : "\(Int((rate * 3600).rounded())) an hour"
    return "\(batch.issued) of \(batch.rows), \(pace), \(left / 3600)\(clock) left"
  }
}
