import ISO7816
import Support

extension ResponseAPDU {
  /// The data of the answer to a command that changes the card, if it succeeded.
  ///
  /// A status that is neither a success nor a definite refusal is thrown with an unknown outcome, so that
  /// nothing is undone on the strength of it.
  /// - Parameter explain: Adds the likely cause or the next step to a definite refusal.
  @discardableResult
  func written(_ operation: @autoclosure () -> String, explain: (SeshellError) -> SeshellError = { $0 })
    throws(SeshellError)
    -> Bytes
  {
    if status.isSuccess { return data }
    guard status.isDefiniteRefusal else {
      var error = SeshellError(
        .invalidResponse,
        "The card answered \(operation()) with \(status) (\(status.meaning)), "
          + "which is neither a success nor a refusal.",
        statusWord: status.value)
      error.responseData = data
      throw error.advising(GlobalPlatformRemedy.listContent).withUnknownOutcome
    }
    throw explain(refusal(of: operation()))
  }
}
