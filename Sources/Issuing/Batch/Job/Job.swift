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
  package init(script: BatchScript, file: RowFile, hasHooks: Bool, notice: (String) -> Void) throws {
    self.script = script
    self.file = file
    let overriding = BatchScript.ownVariables.filter { name in
      script.foresight.inputs.contains(name) && file.index(of: name) != nil
        && !script.columns.contains { $0.name == name }
    }
    columns = (script.columns + overriding.map { .init(name: $0) }).map { ($0, file.index(of: $0.name)) }
    var checker = RowChecker(self, hasHooks: hasHooks)
    try checker.check()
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
    let row = file.rows[number - 1]
    return cells(
      of: number, adding: file.columns.enumerated().map { place, name in (name, row[place] ?? "") })
  }

  /// The same without the unused columns that the line leaves out, which may be many more.
  func givenCells(of number: Int) -> [(name: String, text: String)] {
    let placed = file.rows[number - 1].cells.placed
    return cells(of: number, adding: placed.map { place, text in (file.columns[place], text) })
  }

  private func cells(of number: Int, adding others: [(name: String, text: String)]) -> [(
    name: String, text: String
  )] {
    let used = zip(columns, cells(of: number)).map { (name: RowFile.name(of: $0.column.name), text: $1) }
    let usedNames = Set(used.map(\.name))
    return used + others.filter { cell in !cell.name.isEmpty && !usedNames.contains(cell.name) }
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

  private func firstRepeatedRow() -> (Int, Int)? {
    var lines: [RowFile.Cells: Int] = [:]
    for row in file.rows where !columns.isEmpty {
      if let first = lines.updateValue(row.line, forKey: row.cells) { return (first, row.line) }
    }
    return nil
  }

  func scrubber(for number: Int) -> Scrubber {
    Scrubber(columns: columns.map(\.column), cells: cells(of: number))
  }
}
