import Support

/// Where a workspace says what is not a result. Text may come from a card, so it is not yet safe for a terminal.
package protocol Messages: Sendable {
  /// Something that the user should know, in whole sentences.
  func notice(_ text: String)
  /// A line of a trace or of a call stack.
  func diagnostic(_ line: String)
  /// How many blocks of a load file have been sent.
  func progress(done: Int, total: Int)
  /// The remedy in this front's own words.
  func advice(for remedy: any Remedy) -> String
}

extension Messages {
  /// The error's message, with its remedies in this front's own words.
  package func text(of error: any Error) -> String {
    SeshellError(error).message(wording: advice(for:))
  }
}
