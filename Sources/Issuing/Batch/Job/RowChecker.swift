import Scripting
import Support

/// Finds every cell of a job that cannot be issued, as far as that shows without a card.
struct RowChecker {
  private struct Fault {
    let columns: [String]
    let text: String
  }

  private static let cellLimit = 1 << 17
  private static let sizeAdvice = "A cell holds at most \(cellLimit) bytes. Shorten it."
  /// From 12 digits on, a spreadsheet rewrites a number unasked.
  private static let firstUnaskedExponent = 11

  private let job: Job
  private let hasHooks: Bool
  private let usedPlaces: Set<Int>
  /// For each unique column, the line on which each value stands first.
  private var firstLines: [[String: Int]]

  /// With `hasHooks`, every cell must be fit for a hook, which may print any column.
  init(_ job: Job, hasHooks: Bool) {
    self.job = job
    self.hasHooks = hasHooks
    usedPlaces = Set(job.columns.compactMap(\.index))
    firstLines = job.columns.map { _ in [:] }
  }

  /// Throws `invalidFile` with a detail for every bad cell.
  mutating func check() throws {
    var details: [String] = []
    var badRows = 0
    for (offset, row) in job.file.rows.enumerated() {
      if offset.isMultiple(of: 1024) { try Interrupt.check() }
      let faults = faults(in: row, number: offset + 1)
      if !faults.isEmpty { badRows += 1 }
      for fault in faults {
        let columns = fault.columns.isEmpty ? "" : ", column " + fault.columns.joined(separator: " and ")
        details.append("\(job.file.path): line \(row.line)\(columns): \(fault.text)")
      }
    }
    guard badRows > 0 else { return }
    var error = SeshellError(
      .invalidFile,
      "\(badRows) of the \(job.count) rows in \(job.file.path) cannot be issued, so no card was touched. "
        + "Correct them and run the command again.")
    error.details = details
    throw error
  }

  private mutating func faults(in row: RowFile.Row, number: Int) -> [Fault] {
    var faults: [Fault] = []
    for (index, text) in job.cells(of: number).enumerated() {
      guard let problem = problem(with: text, inColumn: index, of: row) else { continue }
      faults.append(Fault(columns: [job.columns[index].column.name], text: problem))
    }
    // The cells of such a row may not be where they seem.
    if let flaw = row.flaw {
      guard let column = flaw.column else { return [Fault(columns: [], text: flaw.text)] }
      return [Fault(columns: [name(ofPlace: column - 1)], text: flaw.text)]
    }
    for (place, text) in row.cells.placed where !usedPlaces.contains(place) {
      guard let problem = problem(withUnused: text) else { continue }
      faults.append(Fault(columns: [name(ofPlace: place)], text: problem))
    }
    let fields = job.script.fields
    let variables = job.variables(of: number, card: "")
    let foreseen = job.script.analysis.faults(with: variables) { call, name, value in
      _ = try fields[call]?[name]?.value(from: value)
    }
    for fault in foreseen where !faults.contains(where: { $0.columns == fault.inputs }) {
      let message = job.worded(fault.error).message
      faults.append(Fault(columns: fault.inputs, text: job.scrubber(for: number).message(message)))
    }
    let isLast = number > 1 && number == job.file.rows.count
    if isLast, faults.isEmpty, SpreadsheetDamage.isLabelOfTotals(row[0] ?? "") {
      faults.append(Fault(columns: [name(ofPlace: 0)], text: SpreadsheetDamage.totalsAdvice))
    }
    if hasHooks, faults.isEmpty, let problem = Hook.problem(withRow: number, in: job) {
      faults.append(Fault(columns: [], text: problem))
    }
    return faults
  }

  private mutating func problem(with text: String, inColumn index: Int, of row: RowFile.Row) -> String? {
    let (column, place) = job.columns[index]
    if let place, row[place] == nil, column.defaultText == nil, column.fieldDefault == nil {
      return "The line has no such cell. Complete it, or remove it if it is no row."
    }
    if SpreadsheetDamage.exponent(of: text) != nil { return SpreadsheetDamage.scientificAdvice }
    if text.utf8.count > Self.cellLimit { return Self.sizeAdvice }
    // A password may well look like an error value.
    let isError =
      column.isSecret ? SpreadsheetDamage.isKnownError(text) : SpreadsheetDamage.looksLikeError(text)
    if isError { return SpreadsheetDamage.errorAdvice }
    guard column.isUnique, !text.isEmpty else { return nil }
    if let first = firstLines[index][text] {
      return "Line \(first) has the same value, and the column is unique."
    }
    firstLines[index][text] = row.line
    return nil
  }

  private func problem(withUnused text: String) -> String? {
    if let exponent = SpreadsheetDamage.exponent(of: text), exponent >= Self.firstUnaskedExponent {
      return SpreadsheetDamage.scientificAdvice
    }
    if text.utf8.count > Self.cellLimit { return Self.sizeAdvice }
    if hasHooks, SpreadsheetDamage.looksLikeError(text) { return SpreadsheetDamage.errorAdvice }
    return nil
  }

  /// A column's name, or its number if it has no header.
  private func name(ofPlace place: Int) -> String {
    job.file.columns.indices.contains(place) ? job.file.columns[place] : String(place + 1)
  }
}
