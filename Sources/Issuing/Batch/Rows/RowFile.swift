import Support

/// A table of text from CSV or JSON Lines, as people save them.
package struct RowFile: Sendable {
  /// The cells that a line has. Those that it leaves out take no room.
  struct Cells: Hashable, Sendable {
    let texts: [String]
    /// The column of each, in rising order; `nil` where they are the first columns.
    private var places: [Int]?

    init(_ texts: [String]) { self.texts = texts }

    init(byPlace: [Int: String]) {
      let sorted = byPlace.sorted { $0.key < $1.key }
      texts = sorted.map(\.value)
      if sorted.last?.key != sorted.count - 1 { places = sorted.map(\.key) }
    }

    var placed: [(place: Int, text: String)] {
      texts.enumerated().map { index, text in (places?[index] ?? index, text) }
    }

    subscript(place: Int) -> String? {
      guard let places else { return place < texts.count ? texts[place] : nil }
      return places.firstIndex(of: place).map { texts[$0] }
    }
  }

  package struct Row: Sendable {
    /// The line of the file that it starts on.
    let line: Int
    let cells: Cells
    /// Why its cells may not be where they seem, with the column's number from 1.
    var flaw: (column: Int?, text: String)?

    /// `nil` where the line leaves the column out.
    subscript(column: Int) -> String? { cells[column] }
  }

  static let sizeLimit = 64 << 20
  static let rowLimit = 1_000_000
  static let columnLimit = 1024
  /// How many rows show what a row looks like.
  private static let sampleSize = 100
  private static let listedLines = 10

  package let path: String
  /// The headers as variables' names.
  private(set) var columns: [String] = []
  package private(set) var rows: [Row] = []

  /// The header is the first line that has all the `wanted` columns.
  package init(path: String, wanted: [String], optional: [String] = [], notice: (String) -> Void)
    throws(SeshellError)
  {
    try self.init(
      contents: Files.read(path, limit: Self.sizeLimit), path: path, wanted: wanted, optional: optional,
      notice: notice)
  }

  package init(
    contents: Bytes, path: String, wanted: [String], optional: [String] = [], notice: (String) -> Void
  ) throws(SeshellError) {
    self.path = path
    let text = try SpreadsheetText.decode(contents, name: path, notice: notice)
    let wanted = wanted.map(Self.name(of:))
    do {
      // Comments may stand above JSON Lines, as a title may above a header.
      let firstLine = text.lines.first { line in line.contains { $0 > 0x20 } && !JSONLine.isComment(line) }
      let start = Bytes((firstLine ?? []).lazy.filter { $0 > 0x20 }.prefix(2))
      guard start != Bytes("[{".utf8), start != Bytes("[".utf8) else {
        throw SeshellError(
          .invalidFile, "This is a JSON list. Write one object a line, as `jq -c '.[]'` does.")
      }
      // A first row that a stray slash spoils is still JSON, and is refused as such.
      if start.first(where: { $0 != UInt8(ascii: "/") }) == UInt8(ascii: "{") {
        try readJSONLines(text, notice: notice)
      } else {
        try readDelimited(text, wanted + optional.map(Self.name(of:)), notice: notice)
      }
      guard !columns.isEmpty else { throw SeshellError(.invalidFile, "The file is empty. Check the path.") }
      try require(wanted)
      for name in optional where index(of: name) == nil {
        notice(
          "\(path) has no column \(name), so every row gets its default.\(columns.suggestion(for: name))")
      }
      guard !rows.isEmpty else {
        throw SeshellError(.invalidFile, "There are no rows below the header. Add some.")
      }
    } catch {
      throw SeshellError(error).at(path)
    }
  }

  /// A header or a variable in lower case, with an underscore wherever there are spaces or signs between words.
  static func name(of header: String) -> String {
    header.lowercased().split { !$0.isLetter && !$0.isNumber }.joined(separator: "_")
  }

  static func tooWide(line: Int) -> SeshellError {
    SeshellError(.invalidFile, "Line \(line) has more than \(columnLimit) columns. Remove some.")
  }

  func index(of variable: String) -> Int? { columns.firstIndex(of: Self.name(of: variable)) }

  private func require(_ wanted: [String]) throws {
    if let twice = wanted.first(where: { name in columns.count { $0 == name } > 1 }) {
      throw SeshellError(.invalidFile, "Two columns are named \(twice). Rename one.")
    }
    let missing = wanted.filter { !columns.contains($0) }
    guard let first = missing.first else { return }
    // Without a header, the first line is somebody's data, which may be secret.
    let names = columns.filter {
      $0.first?.isLetter == true && $0.count(where: \.isNumber) < 3 && $0.count < 32
    }
    throw SeshellError(
      .invalidFile,
      "The script needs the column\(missing.count > 1 ? "s" : "") \(missing.joined(separator: ", ")), which no header names."
        + names.suggestion(for: first) + " Put a header above the rows, or rename its columns.")
  }

  private mutating func append(_ row: Row) throws {
    guard rows.count < Self.rowLimit else {
      throw SeshellError(.invalidFile, "A batch has at most \(Self.rowLimit) rows. Split the file.")
    }
    rows.append(row)
  }

  private mutating func readDelimited(_ text: Bytes, _ wanted: [String], notice: (String) -> Void) throws {
    guard let header = try Header(in: text, wanted: wanted) else { return }
    var reader = header.rest
    columns = header.record.cells.map(Self.name(of:))
    while let record = try reader.next() {
      // Files that were joined repeat their header.
      if record.cells.count == columns.count,
        zip(record.cells, columns).allSatisfy({ Self.name(of: $0) == $1 })
      {
        continue
      }
      let emptyCells = max(0, min(record.width, columns.count) - record.cells.count)
      var row = Row(line: record.line, cells: Cells(record.cells + repeatElement("", count: emptyCells)))
      row.flaw = record.flaw
      if row.flaw == nil, record.cells.count > columns.count {
        row.flaw = (
          record.cells.count, "This cell has no header. Put quotes around a cell that holds the delimiter."
        )
      } else if record.width < columns.count, record.isUnended {
        row.flaw = (
          record.width, "The file ends in the middle of this row. Copy it again, or complete the row."
        )
      }
      try append(row)
    }
    let advice = "This row stands above the header. Move the header up, or remove the line if it is a title."
    let strays = header.titles(like: rows.prefix(Self.sampleSize).map(\.cells.texts))
    rows.insert(
      contentsOf: strays.map { Row(line: $0.line, cells: Cells($0.cells), flaw: (nil, advice)) }, at: 0)
    if strays.isEmpty { announce(skipped: header.titles.map(\.line), as: "titles above the header", notice) }
  }

  private mutating func readJSONLines(_ text: Bytes, notice: (String) -> Void) throws {
    var places: [String: Int] = [:]
    var comments: [Int] = []
    for (number, line) in zip(1..., text.lines) where line.contains(where: { $0 > 0x20 }) {
      if JSONLine.isComment(line) {
        comments.append(number)
        continue
      }
      guard let object = JSONLine(line) else {
        let flaw = "This is not a JSON object. Each row is one, on one line."
        if columns.isEmpty { throw SeshellError(.invalidFile, flaw).at("Line \(number)") }
        try append(Row(line: number, cells: Cells([]), flaw: (nil, flaw)))
        continue
      }
      var cells: [Int: String] = [:]
      var flaw: (column: Int?, text: String)?
      for (key, value) in object.members {
        let place = places[key] ?? index(of: key) ?? columns.count
        if place == columns.count { columns.append(Self.name(of: key)) }
        guard columns.count <= Self.columnLimit else { throw Self.tooWide(line: number) }
        places[key] = place
        if cells.updateValue(value, forKey: place) != nil {
          flaw = (place + 1, "It is given twice. Remove one.")
        }
        if value.utf8.contains(0) { flaw = (place + 1, "It holds a NUL character. Remove that.") }
      }
      if !cells.isEmpty { try append(Row(line: number, cells: Cells(byPlace: cells), flaw: flaw)) }
    }
    announce(skipped: comments, as: "comments", notice)
  }

  /// Such a line may be somebody's row after all, which only a person can tell.
  private func announce(skipped lines: [Int], as kind: String, _ notice: (String) -> Void) {
    guard !lines.isEmpty else { return }
    var list = lines.prefix(Self.listedLines).map(String.init).joined(separator: ", ")
    if lines.count > Self.listedLines { list += " and \(lines.count - Self.listedLines) more" }
    notice("\(path): skipped as \(kind), and given no card: line \(list).")
  }
}
