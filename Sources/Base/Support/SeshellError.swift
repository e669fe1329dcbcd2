/// Every failure that seshell reports: a stable code for programs and a message for people.
///
/// The message names the cause and the next step, and never holds a secret.
public struct SeshellError: Error, Sendable, CustomStringConvertible {
  /// What went wrong. Compare this, not the message.
  public let code: ErrorCode
  /// The cause and the next step, in English. The wording may change between releases.
  public package(set) var message: String
  /// True when the link failed after a write was sent, so the card may or may not have carried it out.
  public package(set) var isOutcomeUnknown: Bool = false
  /// The card's status word, when the failure is a refusal by the card.
  public let statusWord: UInt16?

  /// Whether the link to the card is gone, and with it the selection and any secure channel.
  package private(set) var isCardLost: Bool

  /// The data that came with that status word. It may be personal, so it stays out of the message.
  package var responseData: Bytes = []

  /// One line for each of several faults that the message sums up.
  package var details: [String] = []

  /// Fields of the command's JSON result that it has even when it fails.
  package var outputs: [(name: String, value: String)] = []

  /// The message.
  public var description: String { message }

  /// Whether the card has turned a command down, and so is as it was before it.
  package var isRefusalByCard: Bool { statusWord != nil && !isOutcomeUnknown }

  package init(_ code: ErrorCode, _ message: String, statusWord: UInt16? = nil) {
    self.code = code
    self.message = message
    self.statusWord = statusWord
    isCardLost = code.category == .transport
  }

  /// Something besides the card is in use, such as the right to present. Trying again later may work.
  package static func busy(_ message: String) -> SeshellError {
    var error = SeshellError(.resourceUnavailable, message)
    error.isCardLost = false
    return error
  }

  /// Passes a `SeshellError` through and reports any other error as an internal one.
  package init(_ error: any Error) {
    self = error as? SeshellError ?? SeshellError(.internalError, "Unexpected failure: \(error)")
  }

  /// The same failure, with the place where it happened in front of the message.
  package func at(_ place: String) -> SeshellError {
    var copy = self
    copy.message = "\(place): \(message)"
    return copy
  }

  /// The same failure, with one more sentence of advice.
  package func adding(_ advice: String) -> SeshellError {
    var copy = self
    copy.message += " " + advice
    return copy
  }

  /// The same failure, marked as having interrupted a write.
  package var withUnknownOutcome: SeshellError {
    var copy = self
    copy.isOutcomeUnknown = true
    return copy
  }
}
