import Support

/// What became of one card.
package struct Outcome {
  package enum Result: String, Sendable {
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
  /// In the front's words, and without the row's secrets.
  package internal(set) var error: SeshellError?
  /// What the script printed.
  package internal(set) var lines: [String] = []
}
