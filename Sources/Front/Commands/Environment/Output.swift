import Glibc
import Masking
import Scripting
import Support

/// Results go to standard output; notices, traces and, without `--json`, errors go to standard error.
/// Text may come from a card or a file, so control characters are spelled out.
enum Output {
  private static let isStyled = Style.isAllowed(on: STDOUT_FILENO)
  /// A long JSON line is written in parts of about this many bytes.
  private static let partSize = 65536

  static func show(_ report: Report, asJSON: Bool) throws {
    let isAnswer = report.status != nil
    guard asJSON else { return try require(write(styled(report), to: STDOUT_FILENO, mayWait: isAnswer)) }
    var part = ""
    try JSON.members([("ok", .bool(true))] + report.fields).encode { piece in
      part += piece
      guard part.utf8.count >= partSize else { return }
      try require(AnswerBuffer.write(Bytes(part.utf8), mayWait: false))
      part = ""
    }
    try require(write([part], to: STDOUT_FILENO, mayWait: isAnswer))
  }

  /// Writes the answers that are still waiting.
  static func flush() throws(SeshellError) { try require(AnswerBuffer.flush()) }

  private static func require(_ isWritten: Bool) throws(SeshellError) {
    guard isWritten else {
      throw SeshellError(
        .outputFailed, "Cannot write to standard output: \(Files.lastError). Later commands were not run.")
    }
  }

  /// Returns false if it was meant for standard output and that is closed.
  @discardableResult
  static func show(_ failure: SeshellError, asJSON: Bool) -> Bool {
    let error = failure.forCommandLine
    var members: [(name: String, value: JSON)] = [
      ("code", .text(error.code.description)), ("message", .text(error.message)),
    ]
    if let status = error.statusWord { members.append(("sw", .text(status.hex))) }
    let data = Redaction.maskingCardNumbers(in: error.responseData).hex
    if !data.isEmpty { members.append(("data", .text(data))) }
    if error.isOutcomeUnknown { members.append(("outcome", .text("unknown"))) }
    if !error.details.isEmpty { members.append(("details", .array(error.details.map(JSON.text)))) }
    let result =
      [("ok", JSON.bool(false))] + error.outputs.map { ($0, .text($1)) } + [("error", .members(members))]
    if asJSON, write([JSON.members(result).encoded], to: STDOUT_FILENO) { return true }
    write(error.details.map(\.printable), to: STDERR_FILENO)
    var text = error.message
    if !data.isEmpty { text += " The answer's data was \(data)." }
    if error.isOutcomeUnknown { text += " (The card may have carried out the command.)" }
    diagnostic(text, label: "error:", in: .red)
    return !asJSON
  }

  static func notice(_ text: String) { diagnostic(text, label: "note:", in: .yellow) }

  static func diagnostic(_ line: String) { write([line.printable], to: STDERR_FILENO) }

  /// A bar that redraws itself and goes when `done` reaches `total`. Only a terminal gets it.
  static func progress(done: Int, total: Int) {
    guard isatty(STDERR_FILENO) == 1 else { return }
    let width = 30
    let filled = 30 * done / max(total, 1)
    let bar =
      "Loading [\(String(repeating: "#", count: filled))\(String(repeating: " ", count: width - filled))] \(done)/\(total)"
    let line = done < total ? bar : String(repeating: " ", count: bar.count)
    Files.write(Bytes("\(line)\r".utf8), toDescriptor: STDERR_FILENO)
  }

  /// Rows with aligned columns. The last column is not padded.
  static func table(_ rows: [[String]]) -> [String] {
    let rows = rows.map { $0.map(\.printable) }
    let widths = (0..<(rows.map(\.count).max() ?? 0)).map { column in
      rows.map { $0.dropFirst(column).first?.displayWidth ?? 0 }.max() ?? 0
    }
    return rows.map { row in
      let line = zip(row, widths).map { $0 + String(repeating: " ", count: $1 - $0.displayWidth) }.joined(
        separator: "  ")
      return String(line.dropLast(line.reversed().prefix { $0 == " " }.count))
    }
  }

  /// The report's lines, with a table's headings in bold and a status word in the colour of its outcome.
  private static func styled(_ report: Report) -> [String] {
    let lines = report.lines.map(\.printable)
    guard isStyled else { return lines }
    let status = report.status
    return lines.enumerated().map { index, line in
      if let status, line.hasPrefix("\(status) ") {
        return (status.isSuccess ? Style.green : .red).applied(to: line, on: STDOUT_FILENO)
      }
      if line.hasPrefix("████") { return Style.barcode.applied(to: line, on: STDOUT_FILENO) }
      let isHeading = index == 0 && status == nil && line.contains("  ") && line == line.uppercased()
      return isHeading ? Style.bold.applied(to: line, on: STDOUT_FILENO) : line
    }
  }

  static func diagnostic(_ text: String, label: String, in style: Style) {
    write(["\(style.applied(to: label, on: STDERR_FILENO)) \(text.printable)"], to: STDERR_FILENO)
  }

  @discardableResult
  private static func write(_ lines: [String], to descriptor: Int32, mayWait: Bool = false) -> Bool {
    let bytes = Bytes(lines.map { $0 + "\n" }.joined().utf8)
    if descriptor == STDOUT_FILENO { return AnswerBuffer.write(bytes, mayWait: mayWait) }
    // Both may go to one file, where the order must hold.
    AnswerBuffer.flush()
    return Files.write(bytes, toDescriptor: descriptor)
  }
}

extension SeshellError {
  /// A write that may have happened is never reported with the code that promises nothing was sent.
  var exitCode: Int32 { (isOutcomeUnknown ? .transport : code.category).rawValue }
}
