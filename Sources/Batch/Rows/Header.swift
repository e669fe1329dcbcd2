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
    var (best, failure) = ((score: (Int, Int), header: Header)?.none, SeshellError?.none)
    // Excel's own way to name the delimiter is a first line such as `sep=|`.
    let named = text.starts(with: "sep=".utf8) && text.dropFirst(5).first == 0x0A ? [text[4]] : nil
    for delimiter in named ?? Bytes(",;\t".utf8) {
      var (reader, titles) = (DelimitedText(text, delimiter: delimiter), [DelimitedText.Record]())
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
    (self.record, self.titles, self.rest) = (record, titles, rest)
  }

  /// The titles that are filled like the header, and have digits where `row` has. Sorting a file leaves such.
  func titles(like row: [String?]) -> [DelimitedText.Record] {
    func shape(_ cells: [String?]) -> [Bool] { cells.map { $0?.isDecimal == true } }
    let alike = titles.filter { $0.cells.count == record.cells.count && shape($0.cells) == shape(row) }
    let isTelling = shape(row).contains(true) || record.cells.count > 2 || alike.count > 2
    return isTelling && record.cells.count > 1 ? alike : []
  }
}
