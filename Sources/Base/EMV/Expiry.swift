import FoundationEssentials
import Platform
import Support

/// The last month in which a payment card is valid, from 2000 to 2099.
package struct Expiry: Hashable, Sendable, CustomStringConvertible {
  private let year: Int
  private let month: Int

  /// Reads `MM/YY`, or `MM/20YY`. `subject` starts an error.
  package init(_ text: String, subject: String = "The expiry date") throws(SeshellError) {
    let parts = text.split(separator: "/", omittingEmptySubsequences: false).map(\.trimmed)
    func isYear(_ digits: String) -> Bool {
      digits.count == 2 || (digits.count == 4 && digits.hasPrefix("20"))
    }
    guard parts.count == 2, parts.allSatisfy(\.isDecimal), parts[0].count == 2, isYear(parts[1]),
      let month = Int(parts[0]), (1...12).contains(month), let year = Int(parts[1].suffix(2))
    else {
      throw SeshellError(
        .invalidInput, "\(subject) is no date of the form MM/YY, with a month from 01 to 12, such as 12/30.")
    }
    self.year = year
    self.month = month
  }

  /// `nil` unless these are EMV's `YYMMDD`.
  package init?(bytes: Bytes) {
    guard bytes.count == 3, let expiry = try? Expiry("\(bytes[1].hex)/\(bytes[0].hex)") else { return nil }
    self = expiry
  }

  /// `MM/YY`.
  package var description: String { "\(bytes[1].hex)/\(bytes[0].hex)" }

  /// EMV's `YYMMDD`, with the month's last day.
  package var bytes: Bytes { Bytes(bcd: year * 10000 + month * 100 + lastDay, size: 3) }

  private var lastDay: Int {
    switch month {
    case 2: year.isMultiple(of: 4) ? 29 : 28
    case 4, 6, 9, 11: 30
    default: 31
    }
  }

  package func hasPassed(at date: Date) -> Bool { bytes.lexicographicallyPrecedes(date.emvBytes) }
}

extension Date {
  /// The day in UTC as EMV's `YYMMDD`.
  package var emvBytes: Bytes {
    let today = CalendarDay(secondsSince1970: Int(timeIntervalSince1970))
    return Bytes(bcd: (today.year % 100) * 10000 + today.month * 100 + today.day, size: 3)
  }
}
