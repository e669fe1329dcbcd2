import Support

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

  /// The lengths of the payment networks' numbers that have these first four digits, shortest first.
  ///
  /// The check digit alone says little: one number in ten has it, and so does every ICCID and IMEI.
  package static func knownLengths(startingWith start: Int) -> [Int] {
    networks.first { network in network.starts.contains(start) }?.lengths ?? []
  }

  /// Whether the last of these decimal digits is the check digit of the others.
  package static func passesLuhn(_ digits: some StringProtocol) -> Bool {
    passesLuhn(ascii: Bytes(digits.utf8))
  }

  /// The same for their bytes. A long text may ask this at every digit.
  package static func passesLuhn(ascii digits: Bytes) -> Bool {
    var sum = 0
    var place = digits.count
    var isDoubled = false
    while place > 0 {
      place -= 1
      let digit = Int(digits[place] & 0x0F)
      let term = isDoubled ? 2 * digit : digit
      sum += term / 10 + term % 10
      isDoubled.toggle()
    }
    return sum % 10 == 0
  }
}

extension StringProtocol {
  /// True for one or more of the digits 0 to 9, and nothing else.
  package var isDecimal: Bool { !isEmpty && utf8.allSatisfy { (0x30...0x39).contains($0) } }
}
