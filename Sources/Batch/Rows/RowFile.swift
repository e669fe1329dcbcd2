import Support

/// A table of text from CSV or JSON Lines, as people save them.
package struct RowFile: Sendable {
  package struct Row: Sendable {
    /// The line of the file that it starts on.
    let line: Int
    /// `nil`, or none at all, where the line leaves a column out.
    let cells: [String?]
    /// Why its cells may not be where they seem, with the column's number from 1.
    var flaw: (column: Int?, text: String)?

    subscript(column: Int) -> String? { column < cells.count ? cells[column] : nil }
  }

  static let sizeLimit = 64 << 20
  static let rowLimit = 1_000_000
  static let columnLimit = 1024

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
      let starts = text.prefix(1 << 16).split(separator: 0x0A).map {
        Bytes($0.lazy.filter { $0 > 0x20 }.prefix(2))
      }
      let start =
        starts.first { !$0.isEmpty && $0.first != UInt8(ascii: "#") && $0 != Bytes("//".utf8) } ?? []
      guard start != Bytes("[{".utf8), start != Bytes("[".utf8) else {
        throw SeshellError(
          .invalidFile, "This is a JSON list. Write one object a line, as `jq -c '.[]'` does.")
      }
      if start.first == UInt8(ascii: "{") {
        try readJSONLines(text)
      } else {
        try readDelimited(text, wanted + optional.map(Self.name(of:)))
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

  private mutating func readDelimited(_ text: Bytes, _ wanted: [String]) throws {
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
      var row = Row(line: record.line, cells: record.cells + repeatElement("", count: emptyCells))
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
    let strays = rows.first.map { header.titles(like: $0.cells) } ?? []
    rows.insert(contentsOf: strays.map { Row(line: $0.line, cells: $0.cells, flaw: (nil, advice)) }, at: 0)
  }

  private mutating func readJSONLines(_ text: Bytes) throws {
    var indices: [String: Int] = [:]
    for (offset, line) in text.split(separator: 0x0A, omittingEmptySubsequences: false).enumerated() {
      guard let first = line.first(where: { $0 > 0x20 }), !"#/".utf8.contains(first) else { continue }
      guard let object = JSONLine(line) else {
        let flaw = "This is not a JSON object. Each row is one, on one line."
        if columns.isEmpty { throw SeshellError(.invalidFile, flaw).at("Line \(offset + 1)") }
        try append(Row(line: offset + 1, cells: [], flaw: (nil, flaw)))
        continue
      }
      var (cells, flaw) = ([String?](), (column: Int?, text: String)?.none)
      for (key, value) in object.members {
        let index = indices[key] ?? self.index(of: key) ?? columns.count
        if index == columns.count { columns.append(Self.name(of: key)) }
        guard columns.count <= Self.columnLimit else { throw Self.tooWide(line: offset + 1) }
        indices[key] = index
        cells += repeatElement(nil, count: max(0, index + 1 - cells.count))
        if cells[index] != nil { flaw = (index + 1, "It is given twice. Remove one.") }
        if value.utf8.contains(0) { flaw = (index + 1, "It holds a NUL character. Remove that.") }
        cells[index] = value
      }
      if !cells.isEmpty { try append(Row(line: offset + 1, cells: cells, flaw: flaw)) }
    }
  }
}
