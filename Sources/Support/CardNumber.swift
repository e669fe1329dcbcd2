/// A payment card's number (ISO/IEC 7812-1). It prints only its last four digits.
package struct CardNumber: Hashable, Sendable, CustomStringConvertible, CustomReflectable {
  package static let lengths: ClosedRange<Int> = 12...19

  /// The payment networks' numbers, by their first four digits.
  private static let networks: [(starts: ClosedRange<Int>, lengths: [Int])] = [
    (2200...2720, [16]),  // Mir, Mastercard
    (3000...3059, [14, 16]), (3600...3699, [14, 16]), (3800...3999, [14, 16]),  // Diners Club
    (3400...3499, [15]), (3700...3799, [15]),  // American Express
    (3528...3589, [16, 19]),  // JCB
    (4000...4999, [13, 16, 19]),  // Visa
    (5000...6999, [16, 17, 18, 19]),  // Mastercard, Maestro, Discover, UnionPay, RuPay
    (8100...8299, [16]),  // UnionPay, RuPay
  ]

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

  /// Whether these decimal digits have the start, the length and the check digit of a payment network's card.
  ///
  /// The check digit alone says little: one number in ten has it, and so does every ICCID and IMEI.
  package static func isOfKnownNetwork(_ digits: String) -> Bool {
    let start = digits.utf8.prefix(4).reduce(0) { number, digit in number * 10 + Int(digit & 0x0F) }
    let fits = networks.contains { network in
      network.starts.contains(start) && network.lengths.contains(digits.utf8.count)
    }
    return fits && passesLuhn(digits)
  }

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
