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
    var best = (score: (Int, Int), header: Header)?.none
    var failure = SeshellError?.none
    // Excel's own way to name the delimiter is a first line such as `sep=|`.
    let named = text.starts(with: "sep=".utf8) && text.dropFirst(5).first == 0x0A ? [text[4]] : nil
    for delimiter in named ?? Bytes(",;\t".utf8) {
      var reader = DelimitedText(text, delimiter: delimiter)
      var titles = [DelimitedText.Record]()
      do {
        if named != nil { _ = try reader.next() }
        while titles.count <= Self.titleLimit, let record = try reader.next() {
          let matches = wanted.count(where: Set(record.cells.map(RowFile.name(of:))).contains)
          // The wider line wins, because a title may be one of the columns' names.
          let score = (matches, record.cells.count)
          if best.map({ score > $0.score }) ?? true {
            best = (score, Header(record, below: titles, above: reader))
          }
          if matches == wanted.count, record.cells.count > 1 { break }
          titles.append(record)
        }
      } catch {
        failure = failure ?? error
      }
    }
    if best == nil, let failure { throw failure }
    guard let best else { return nil }
    self = best.header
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
      Set(rows.compactMap { $0.dropFirst(column).first }.filter { !$0.isEmpty }.map(\.isDecimal))
    }
    let fitting = titles.filter { title in
      let filled = zip(title.cells, kinds).filter { cell, _ in !cell.isEmpty }
      let isLabelled = title.cells.contains { $0.hasSuffix(":") }
      // A title that has a comma, such as `Staff, 2026`, is seldom as wide as the table.
      let isAsWide = title.width >= width && title.cells.count <= width
      return isAsWide && filled.count > 1 && !isLabelled
        && filled.allSatisfy { cell, kind in kind.isEmpty || kind.contains(cell.isDecimal) }
    }
    // Two words above two columns of words may well be a title.
    return fitting.filter { title in
      title.cells.contains(where: \.isDecimal) || (width > 2 && title.cells.count == width)
        || fitting.count > 2
    }
  }
}
