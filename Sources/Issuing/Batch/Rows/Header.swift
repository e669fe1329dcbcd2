import Support

/// The line of a CSV file that names its columns, and with it the file's delimiter.
struct Header {
  /// How many lines of titles may stand above it.
  private static let titleLimit = 50

  let record: DelimitedText.Record
  /// What stands above it.
  let titles: [DelimitedText.Record]
  /// What follows it.
  let rest: DelimitedText

  /// The first line that names the most of the `wanted` columns. `nil` for an empty file.
  init?(in text: Bytes, wanted: [String]) throws(SeshellError) {
    var best: Header?
    var bestScore = (matches: 0, width: 0)
    var firstFailure: SeshellError?
    let namedDelimiter = Self.delimiter(namedIn: text)
    let delimiters = if let namedDelimiter { [namedDelimiter] } else { Bytes(",;\t".utf8) }
    for delimiter in delimiters {
      var reader = DelimitedText(text, delimiter: delimiter)
      var titles: [DelimitedText.Record] = []
      do {
        if namedDelimiter != nil { _ = try reader.next() }
        while titles.count <= Self.titleLimit, let record = try reader.next() {
          let names = Set(record.cells.map(RowFile.name(of:)))
          // The wider line wins, because a title may be one of the columns' names.
          let score = (matches: wanted.count(where: names.contains), width: record.cells.count)
          if score > bestScore {
            best = Header(record, below: titles, above: reader)
            bestScore = score
          }
          if score.matches == wanted.count, score.width > 1 { break }
          titles.append(record)
        }
      } catch {
        if firstFailure == nil { firstFailure = error }
      }
    }
    if best == nil, let firstFailure { throw firstFailure }
    guard let best else { return nil }
    self = best
  }

  /// Excel's own way to name the delimiter is a first line such as `sep=|`.
  private static func delimiter(namedIn text: Bytes) -> UInt8? {
    let start = "sep=".utf8
    guard text.starts(with: start), text.dropFirst(start.count + 1).first == UInt8(ascii: "\n") else {
      return nil
    }
    return text[start.count]
  }

  private init(
    _ record: DelimitedText.Record, below titles: [DelimitedText.Record], above rest: DelimitedText
  ) {
    self.record = record
    self.titles = titles
    self.rest = rest
  }

  /// The titles that could stand among `rows`. Sorting a file leaves such.
  func titles(like rows: [[String]]) -> [DelimitedText.Record] {
    let width = record.cells.count
    // For each column, whether its cells are numbers, text or both.
    let kinds: [Set<Bool>] = (0..<width).map { column in
      let cells = rows.compactMap { row in row.dropFirst(column).first }
      return Set(cells.filter { !$0.isEmpty }.map(\.isDecimal))
    }
    let fitting = titles.filter { title in
      let filled = zip(title.cells, kinds).filter { cell, _ in !cell.isEmpty }
      let isLabelled = title.cells.contains { $0.hasSuffix(":") }
      // A title that has a comma, such as `Staff, 2026`, is seldom as wide as the table.
      let isAsWide = title.width >= width && title.cells.count <= width
      let fitsColumns = filled.allSatisfy { cell, kind in kind.isEmpty || kind.contains(cell.isDecimal) }
      return isAsWide && filled.count > 1 && !isLabelled && fitsColumns
    }
    // Two words above two columns of words may well be a title.
    return fitting.filter { title in
      let fillsWideTable = width > 2 && title.cells.count == width
      return title.cells.contains(where: \.isDecimal) || fillsWideTable || fitting.count > 2
    }
  }
}
