import Cryptography
import Scripting
import Support

/// A script and its rows, all of which have passed the checks that need no card.
///
/// The line's threads share it. They only read, and none of them uses the script's foresight.
package struct Job: @unchecked Sendable {
  package let script: BatchScript
  package let file: RowFile
  /// The columns that the script uses, each with its place in the file.
  let columns: [(column: BatchScript.Column, index: Int?)]

  /// Throws `invalidFile` with a detail for every bad cell.
  package init(script: BatchScript, file: RowFile, notice: (String) -> Void) throws {
    (self.script, self.file) = (script, file)
    let overriding = BatchScript.ownVariables.filter { name in
      script.foresight.inputs.contains(name) && file.index(of: name) != nil
        && !script.columns.contains { $0.name == name }
    }
    columns = (script.columns + overriding.map { .init(name: $0) }).map { ($0, file.index(of: $0.name)) }
    try check()
    if let (first, second) = firstRepeatedRow() {
      notice(
        "Lines \(first) and \(second) are alike, and each gets a card. `--unique COLUMN` would refuse that.")
    }
  }

  package var count: Int { file.rows.count }

  /// The values of row `number`, from 1, in the order of `columns`.
  func cells(of number: Int) -> [String] {
    columns.map { column, index in
      let text = index.flatMap { file.rows[number - 1][$0] } ?? ""
      return text.isEmpty ? column.defaultText ?? column.fieldDefault ?? "" : Self.withoutFormula(text)
    }
  }

  /// The row's cells by name, with those of the columns that the script does not use.
  func everyCell(of number: Int) -> [(name: String, text: String)] {
    let used = zip(columns, cells(of: number)).map { (name: RowFile.name(of: $0.column.name), text: $1) }
    let others = file.columns.enumerated().map { (name: $1, text: file.rows[number - 1][$0] ?? "") }
    return used + others.filter { cell in !cell.name.isEmpty && !used.contains { $0.name == cell.name } }
  }

  func variables(of number: Int, card: String) -> [String: Value] {
    var values: [String: Value] = ["row": .text(String(number)), "card": .text(card)]
    for ((column, _), text) in zip(columns, cells(of: number)) { values[column.name] = .text(text) }
    return values
  }

  /// `="0042"` is how some programs keep a spreadsheet from dropping zeros.
  private static func withoutFormula(_ text: String) -> String {
    guard text.hasPrefix("=\""), text.hasSuffix("\""), text.count > 3 else { return text }
    let digits = text.dropFirst(2).dropLast()
    return digits.allSatisfy(\.isNumber) ? String(digits) : text
  }

  private func check() throws {
    var (details, badRows) = ([String](), 0)
    let used = Set(columns.compactMap(\.index))
    var firstLines = columns.map { _ in [String: Int]() }
    for (offset, row) in file.rows.enumerated() {
      if offset.isMultiple(of: 1024) { try Interrupt.check() }
      let cells = cells(of: offset + 1)
      var faults: [(columns: [String], text: String)] = []
      for (index, text) in cells.enumerated() {
        let (name, place) = (columns[index].column.name, columns[index].index)
        if let place, row[place] == nil,
          (columns[index].column.defaultText ?? columns[index].column.fieldDefault) == nil
        {
          faults.append(([name], "The line has no such cell. Complete it, or remove it if it is no row."))
        } else if Self.exponent(of: text) != nil {
          faults.append(([name], Self.scientificAdvice))
        } else if text.utf8.count > Self.cellLimit {
          faults.append(([name], "A cell holds at most \(Self.cellLimit) bytes. Shorten it."))
        } else if columns[index].column.isUnique, !text.isEmpty {
          if let first = firstLines[index][text] {
            faults.append(([name], "Line \(first) has the same value, and the column is unique."))
          } else {
            firstLines[index][text] = row.line
          }
        }
      }
      // A hook may print any column. From 12 digits on, a spreadsheet rewrites a number unasked.
      for (index, text) in row.cells.enumerated()
      where !used.contains(index) && Self.exponent(of: text ?? "") ?? 0 >= 11 {
        faults.append((Array(file.columns.dropFirst(index).prefix(1)), Self.scientificAdvice))
      }
      let foreseen = script.foresight.faults(with: variables(of: offset + 1, card: "")) { call, name, value in
        _ = try script.fields[call]?[name]?.value(from: value)
      }
      for fault in foreseen where !faults.contains(where: { $0.columns == fault.inputs }) {
        faults.append((fault.inputs, scrubber(for: offset + 1).message(fault.error.message)))
      }
      if let (number, text) = row.flaw {
        faults = [(number.map { [file.columns.dropFirst($0 - 1).first ?? String($0)] } ?? [], text)]
      }
      badRows += faults.isEmpty ? 0 : 1
      details += faults.map { names, text in
        "\(file.path): line \(row.line)\(names.isEmpty ? "" : ", column " + names.joined(separator: " and ")): \(text)"
      }
    }
    guard badRows > 0 else { return }
    var error = SeshellError(
      .invalidFile,
      "\(badRows) of the \(count) rows in \(file.path) cannot be issued, so no card was touched. Correct them and run the command again."
    )
    error.details = details
    throw error
  }

  private static let cellLimit = 1 << 17
  private static let scientificAdvice =
    "A spreadsheet turned this number into scientific notation, and its last digits are lost. "
    + "Format the column as text, and enter or import it again."

  /// The exponent of text that looks like `1.23457E+15`. Without a sign or a separator, it may well be hex.
  private static func exponent(of text: String) -> Int? {
    let bytes = text.utf8
    guard bytes.count <= 32, let mark = bytes.firstIndex(where: { $0 | 0x20 == UInt8(ascii: "e") }) else {
      return nil
    }
    let (mantissa, exponent) = (bytes[..<mark], bytes[mark...].dropFirst())
    let (hasSign, hasPoint) = (
      exponent.first == UInt8(ascii: "+"), mantissa.contains(where: ".,".utf8.contains)
    )
    let digits = [
      mantissa.prefix(1), mantissa.dropFirst(hasPoint ? 2 : 1), exponent.dropFirst(hasSign ? 1 : 0),
    ]
    let isNumber =
      (hasSign || hasPoint) && !digits[0].isEmpty && digits.joined().allSatisfy { (0x30...0x39).contains($0) }
    return isNumber ? Int(String(decoding: digits[2], as: UTF8.self)) : nil
  }

  private func firstRepeatedRow() -> (Int, Int)? {
    var lines: [[String?]: Int] = [:]
    for row in file.rows where !columns.isEmpty {
      if let first = lines.updateValue(row.line, forKey: row.cells) { return (first, row.line) }
    }
    return nil
  }

  func scrubber(for number: Int) -> Scrubber {
    Scrubber(columns: columns.map(\.column), cells: cells(of: number))
  }
}
