import EMV
import Support

/// Finds payment cards' numbers in text, and leaves their last four digits. A number may be written in groups,
/// with a space or a dash between them.
enum NumberMask {
  private static let everyLength: [Int] = Array(CardNumber.lengths)
  private static let shownDigits = 4

  /// Masks whatever has the length of such a number. Text that is only one number may have any signs in it.
  static func maskingAnyNumber(in text: String) -> String {
    var bytes = Bytes(text.utf8)
    let places = bytes.indices.filter { place in isDigit(bytes[place]) }
    guard CardNumber.lengths.contains(places.count), !text.contains(where: \.isLetter) else {
      return masking(text, lengths: { _ in everyLength }, where: { _ in true })
    }
    for place in places.dropLast(shownDigits) { bytes[place] = UInt8(ascii: "*") }
    return String(decoding: bytes, as: UTF8.self)
  }

  /// Masks what has a payment network's start, length and check digit, unless its digits are among `others`.
  static func maskingKnownNetworks(in text: String, except others: Set<String> = []) -> String {
    masking(text, lengths: CardNumber.knownLengths(startingWith:)) { digits in
      CardNumber.passesLuhn(ascii: digits) && !others.contains(String(decoding: digits, as: UTF8.self))
    }
  }

  /// `lengths` gives those to try for a number's first four digits, shortest first.
  private static func masking(_ text: String, lengths: (Int) -> [Int], where isCardNumber: (Bytes) -> Bool)
    -> String
  {
    guard text.utf8.count >= CardNumber.lengths.lowerBound else { return text }
    var bytes = Bytes(text.utf8)
    for places in digitRuns(in: bytes) {
      let digits = places.map { place in bytes[place] }
      var first = 0
      while first + CardNumber.lengths.lowerBound <= digits.count {
        let startsGroup = first == 0 || !isDigit(bytes[places[first] - 1])
        let candidates = startsGroup ? lengths(firstFourDigits(at: first, in: digits)) : []
        // A date or an amount may follow the number, so each group's end is tried.
        let length = candidates.last { length in
          let end = first + length
          guard end <= digits.count else { return false }
          let written = places[first]..<places[end - 1] + 1
          return standsAlone(written, in: bytes) && isCardNumber(Bytes(digits[first..<end]))
        }
        guard let length else {
          first += 1
          continue
        }
        for place in places[first..<first + length - shownDigits] { bytes[place] = UInt8(ascii: "*") }
        first += length
      }
    }
    return String(decoding: bytes, as: UTF8.self)
  }

  static func isDigit(_ byte: UInt8) -> Bool { byte >= UInt8(ascii: "0") && byte <= UInt8(ascii: "9") }

  /// Whether no letter or digit touches the range.
  static func standsAlone(_ range: Range<Int>, in bytes: Bytes) -> Bool {
    let touchesBefore = range.lowerBound > 0 && isLetterOrDigit(bytes[range.lowerBound - 1])
    let touchesAfter = range.upperBound < bytes.count && isLetterOrDigit(bytes[range.upperBound])
    return !touchesBefore && !touchesAfter
  }

  private static func isLetterOrDigit(_ byte: UInt8) -> Bool {
    switch Unicode.Scalar(byte) {
    case "0"..."9", "a"..."z", "A"..."Z": true
    default: false
    }
  }

  private static func firstFourDigits(at first: Int, in digits: Bytes) -> Int {
    func value(_ offset: Int) -> Int { Int(digits[first + offset] - UInt8(ascii: "0")) }
    return value(0) * 1000 + value(1) * 100 + value(2) * 10 + value(3)
  }

  /// Where the digits stand, for each run of groups that is long enough to hold a card's number.
  private static func digitRuns(in bytes: Bytes) -> [[Int]] {
    var runs: [[Int]] = []
    var place = 0
    while place < bytes.count {
      var run: [Int] = []
      while place < bytes.count, isDigit(bytes[place]) {
        run.append(place)
        place += 1
        if place < bytes.count, bytes[place] == UInt8(ascii: " ") || bytes[place] == UInt8(ascii: "-") {
          place += 1
        }
      }
      if run.isEmpty { place += 1 }
      if run.count >= CardNumber.lengths.lowerBound { runs.append(run) }
    }
    return runs
  }
}
