/// A payment card's number (ISO/IEC 7812-1). It prints only its last four digits.
package struct CardNumber: Hashable, Sendable, CustomStringConvertible, CustomReflectable {
  package static let lengths: ClosedRange<Int> = 12...19

  /// The whole number, which must stay out of messages, logs and files.
  package let digits: String

  /// Reads a number as it is printed on a card: spaces and dashes may stand between its digits.
  /// `subject` starts an error, which never quotes the number.
  package init(_ text: String, subject: String = "The card number") throws(SeshellError) {
    func refusal(_ rule: String) -> SeshellError { SeshellError(.invalidInput, "\(subject) \(rule).") }
    digits = text.filter { !$0.isWhitespace && $0 != "-" }
    guard digits.isDecimal else {
      let isRounded = digits.uppercased().contains { $0 == "E" } && digits.contains { $0 == "+" }
      throw refusal(
        isRounded
          ? "was rounded by a spreadsheet. Format its column as text, and enter it again"
          : "takes only the digits 0 to 9, with spaces or dashes between them")
    }
    guard Self.lengths.contains(digits.count) else {
      throw refusal("has \(digits.count) digits, and a card number has 12 to 19")
    }
    guard digits.first != "0" else { throw refusal("starts with 0, and no payment card's does") }
    guard Self.passesLuhn(digits) else { throw refusal("fails the Luhn check. Look for a mistyped digit") }
  }

  package var lastFour: String { String(digits.suffix(4)) }
  /// Such as `************3452`.
  package var description: String { String(repeating: "*", count: digits.count - 4) + lastFour }
  package var customMirror: Mirror { Mirror(self, children: []) }

  /// Whether the last of these decimal digits is the check digit of the others.
  package static func passesLuhn(_ digits: some StringProtocol) -> Bool {
    let doubled = digits.utf8.reversed().enumerated().map { Int($1 & 0x0F) << ($0 & 1) }
    return doubled.reduce(0) { $0 + $1 / 10 + $1 % 10 }.isMultiple(of: 10)
  }
}

extension StringProtocol {
  /// True for one or more of the digits 0 to 9, and nothing else.
  package var isDecimal: Bool { !isEmpty && utf8.allSatisfy { (0x30...0x39).contains($0) } }
}
