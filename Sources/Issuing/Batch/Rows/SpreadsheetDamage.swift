import Support

/// What a spreadsheet puts in the place of a value.
enum SpreadsheetDamage {
  static let errorAdvice =
    "This is a spreadsheet's error message, and no value. Mend the formula or widen the column, and save it again."
  static let scientificAdvice =
    "A spreadsheet turned this number into scientific notation, and its last digits are lost. "
    + "Format the column as text, and enter or import it again."

  /// The error values in English, and `#N/A` in the languages that write it with no mark at its end.
  private static let errors: Set<String> = [
    "#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#SPILL!", "#CALC!", "#ERROR!",
    "#GETTING_DATA", "#NV", "#N/D", "#N/B", "#I/T", "#YOK", "#Н/Д", "#HIÁNYZIK", "#NEDOSTUPNÝ",
    "#NENÍ_K_DISPOZICI", "#Δ/Υ",
  ]
  private static let longestText = 32

  /// Whether it is one of the error values that no password would be.
  static func isKnownError(_ text: String) -> Bool { text.utf8.count <= longestText && errors.contains(text) }

  /// Whether it has the form of an error value in any language, such as `#BEZUG!` or LibreOffice's `Err:502`,
  /// or is the `####` of a column that is too narrow.
  static func looksLikeError(_ text: String) -> Bool {
    if text.hasPrefix("Err:") { return text.count == 7 && text.dropFirst(4).isDecimal }
    guard text.utf8.first == UInt8(ascii: "#"), text.count > 2 else { return false }
    if isKnownError(text.uppercased()) || text.allSatisfy({ $0 == "#" }) { return true }
    // Data feeds add a reason, as in `#N/A Invalid Security`, and Access writes `#Error`.
    if text.hasPrefix("#N/A ") || text == "#Error" { return true }
    let word = text.dropFirst().dropLast()
    let hasMark = text.last == "!" || text.last == "?"
    return hasMark && word.count > 2 && word.allSatisfy { $0.isUppercase || "/0_.¡¿".contains($0) }
  }

  /// The exponent of text that looks like `1.23457E+15`. Without a sign or a separator, it may well be hex.
  static func exponent(of text: String) -> Int? {
    let bytes = text.utf8
    guard bytes.count <= longestText else { return nil }
    guard let mark = bytes.firstIndex(where: { $0 == UInt8(ascii: "e") || $0 == UInt8(ascii: "E") }) else {
      return nil
    }
    let mantissa = bytes[..<mark]
    let exponent = bytes[mark...].dropFirst()
    let hasSign = exponent.first == UInt8(ascii: "+")
    let hasPoint = mantissa.contains(where: ".,".utf8.contains)
    guard hasSign || hasPoint, let firstDigit = mantissa.first, NumberMask.isDigit(firstDigit) else {
      return nil
    }
    let otherDigits = mantissa.dropFirst(hasPoint ? 2 : 1)
    let exponentDigits = exponent.dropFirst(hasSign ? 1 : 0)
    guard otherDigits.allSatisfy(NumberMask.isDigit), exponentDigits.allSatisfy(NumberMask.isDigit) else {
      return nil
    }
    return Int(String(decoding: exponentDigits, as: UTF8.self))
  }

  static let totalsAdvice: String =
    "This looks like a spreadsheet's row of totals. Delete it or, if it is meant for a card, move it up."

  /// Whether the first cell of a table's last row says that the row sums up the others.
  static func isLabelOfTotals(_ text: String) -> Bool {
    let label = text.prefix { $0 != ":" }.trimmed.lowercased()
    return ["total", "totals", "grand total", "sum", "summe", "gesamt"].contains(label)
  }
}
