import Support

/// Splits text into records and cells as RFC 4180 has it, with any one-byte delimiter.
struct DelimitedText {
  struct Record {
    /// The line that it starts on, from 1.
    let line: Int
    /// Without the empty ones at its end.
    var cells: [String] = []
    /// How many cells it has, with those.
    var width = 0
    /// What is wrong with its quotes.
    var flaw: RowFile.Flaw?
    /// Whether the file ends before the line does.
    var isUnended = false
  }

  private static let quote = UInt8(ascii: "\"")
  private static let newline = UInt8(ascii: "\n")
  private static let space = UInt8(ascii: " ")
  private static let visibleASCII = UInt8(ascii: "!")...UInt8(ascii: "~")

  private let bytes: Bytes
  private let delimiter: UInt8
  private var position = 0
  private var line = 1

  /// `bytes` are UTF-8, with lines that end in `\n`.
  init(_ bytes: Bytes, delimiter: UInt8) {
    self.bytes = bytes
    self.delimiter = delimiter
  }

  /// The next record that has anything in it.
  mutating func next() throws(SeshellError) -> Record? {
    while position < bytes.count {
      var record = Record(line: line)
      var emptyCells = 0
      repeat {
        let (text, flaw) = try cell()
        if text.isEmpty {
          emptyCells += 1
        } else {
          guard record.cells.count + emptyCells < RowFile.columnLimit else {
            throw RowFile.tooWide(line: line)
          }
          record.cells += repeatElement("", count: emptyCells) + [text]
          emptyCells = 0
          if let flaw { record.flaw = RowFile.Flaw(column: record.cells.count, text: flaw) }
        }
        position += 1
        record.width += 1
      } while position <= bytes.count && bytes[position - 1] == delimiter
      line += 1
      record.isUnended = position > bytes.count
      if !record.cells.isEmpty { return record }
    }
    return nil
  }

  /// Leaves the position at the delimiter or line ending after the cell.
  private mutating func cell() throws(SeshellError) -> (text: String, flaw: String?) {
    while position < bytes.count, bytes[position] == Self.space { position += 1 }
    guard position < bytes.count, bytes[position] == Self.quote else { return (plainText(), nil) }
    var text = Bytes()
    let opening = line
    while true {
      guard let end = bytes[(position + 1)...].firstIndex(of: Self.quote) else {
        throw SeshellError(.invalidFile, "The quote on line \(opening) is never closed. Close or remove it.")
      }
      text += bytes[(position + 1)..<end]
      position = end + 1
      guard position < bytes.count, bytes[position] == Self.quote else { break }
      text.append(Self.quote)
    }
    line += text.count { $0 == Self.newline }
    let rest = plainText()
    // Two cells that each hold only a quote read as one, which starts where a cell ends and ends where one starts.
    let startsAtEndOfCell = text.first == delimiter || text.first == Self.newline
    let isDitto = line > opening && startsAtEndOfCell && text.last == delimiter
    var flaw: String?
    if isDitto {
      flaw =
        "A lone quote here and on line \(line) joins the lines into one cell. Write the value, not a ditto mark."
    } else if !rest.isEmpty {
      flaw = "Text follows the closing quote. Write a quote inside quotes as \"\"."
    }
    return (String(decoding: text, as: UTF8.self).trimmed + rest, flaw)
  }

  private mutating func plainText() -> String {
    let start = position
    while position < bytes.count, bytes[position] != delimiter, bytes[position] != Self.newline {
      position += 1
    }
    guard position > start else { return "" }
    let text = String(decoding: bytes[start..<position], as: UTF8.self)
    // Trimming is slow, and few cells need it.
    let isTrimmed =
      Self.visibleASCII.contains(bytes[start]) && Self.visibleASCII.contains(bytes[position - 1])
    return isTrimmed ? text : text.trimmed
  }
}
