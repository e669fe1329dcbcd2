/// Rows of text in aligned columns.
package enum TextTable {
  /// One line for each row, with control characters spelled out and no spaces at its end.
  package static func lines(_ rows: [[String]]) -> [String] {
    let rows = rows.map { row in row.map(\.printable) }
    var widths: [Int] = []
    for row in rows {
      for (column, cell) in row.enumerated() {
        if column == widths.count { widths.append(0) }
        widths[column] = max(widths[column], cell.displayWidth)
      }
    }
    return rows.map { row in
      let cells = zip(row, widths).map { cell, width in
        cell + String(repeating: " ", count: width - cell.displayWidth)
      }
      var line = cells.joined(separator: "  ")
      while line.last == " " { line.removeLast() }
      return line
    }
  }
}
