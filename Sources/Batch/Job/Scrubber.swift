import Support

/// Takes one row's secrets, and any payment card's number, out of what is stored or shown.
struct Scrubber {
  private typealias Hidden = (text: String, shown: String, isExportable: Bool)

  static let mask = "****"
  /// Shorter text occurs by chance in keys and certificates, so exports lose it only where it stands alone.
  private static let distinctiveLength = 8
  private static let shortestPIN = 4

  /// The cells as the ledger shows them.
  let shownCells: [String]
  private let hidden: [Hidden]

  init(columns: [BatchScript.Column], cells: [String]) {
    var hidden: [Hidden] = []
    shownCells = zip(columns, cells).map { column, text in
      guard !text.isEmpty else { return text }
      let masked = Self.maskingCardNumbers(in: text, checksDigit: RowFile.name(of: column.name) != "pan")
      let shown = column.isSecret || (column.isPrivate && masked == text) ? Self.mask : masked
      if shown != text { hidden.append((text, shown, !column.isSecret && masked == text)) }
      return shown
    }
    self.hidden = hidden
  }

  /// An error, a printed line or a trace. Values of one or two characters would take line numbers with them.
  func message(_ text: String) -> String {
    replacing(hidden.filter { $0.text.count > 2 }, in: text, anywhereFrom: Self.shortestPIN)
  }

  /// - Parameter isDeliberate: Whether the batch's own script exported it.
  func export(_ text: String, isDeliberate: Bool) -> String {
    replacing(
      hidden.filter { !isDeliberate || !$0.isExportable }, in: text, anywhereFrom: Self.distinctiveLength)
  }

  private func replacing(_ secrets: [Hidden], in text: String, anywhereFrom length: Int) -> String {
    var bytes = Bytes(text.utf8)
    for (secret, shown, isExportable) in secrets {
      let length = isExportable ? Self.distinctiveLength : length
      let forms = [
        secret, secret.uppercased(), secret.filter { !" -:".contains($0) }, Bytes(secret.utf8).hex,
      ]
      for form in forms.map({ Bytes($0.utf8) }) where !form.isEmpty {
        for range in bytes.ranges(of: form).reversed()
        where form.count >= length || Self.standsAlone(range, in: bytes) {
          bytes.replaceSubrange(range, with: shown.utf8)
        }
      }
    }
    return Self.maskingCardNumbers(in: String(decoding: bytes, as: UTF8.self), checksDigit: true)
  }

  /// Leaves the last four digits of each, which may be written in groups.
  private static func maskingCardNumbers(in text: String, checksDigit: Bool) -> String {
    guard text.utf8.count(where: isDigit) >= CardNumber.lengths.lowerBound else { return text }
    var (bytes, start) = (Bytes(text.utf8), 0)
    while let first = bytes[start...].firstIndex(where: isDigit) {
      var digits = [first]
      while let next = bytes[(digits[digits.count - 1] + 1)...].prefix(2).firstIndex(where: isDigit),
        isDigit(bytes[next - 1]) || " -".utf8.contains(bytes[next - 1])
      {
        digits.append(next)
      }
      // A date or an amount may follow the number, so each group's end is tried.
      let number = CardNumber.lengths.reversed().lazy.filter { $0 <= digits.count }.map { digits[..<$0] }
        .first { run in
          standsAlone(first..<run[run.count - 1] + 1, in: bytes)
            && (!checksDigit || CardNumber.passesLuhn(String(decoding: run.map { bytes[$0] }, as: UTF8.self)))
        }
      for index in number?.dropLast(4) ?? [] { bytes[index] = UInt8(ascii: "*") }
      start = bytes[(number?.last ?? first)...].firstIndex { !isDigit($0) } ?? bytes.count
    }
    return String(decoding: bytes, as: UTF8.self)
  }

  private static func isDigit(_ byte: UInt8) -> Bool { (0x30...0x39).contains(byte) }

  private static func standsAlone(_ range: Range<Int>, in bytes: Bytes) -> Bool {
    ![range.lowerBound - 1, range.upperBound].contains {
      bytes.indices.contains($0) && (isDigit(bytes[$0]) || (0x61...0x7A).contains(bytes[$0] | 0x20))
    }
  }
}
