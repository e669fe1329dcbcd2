import Support

extension Report {
  /// A result whose text is a table under headings.
  /// - Parameter whenEmpty: Stands in place of a table without rows.
  package init(
    _ fields: KeyValuePairs<String, JSON>, headings: [String], rows: [[String]], whenEmpty: String? = nil
  ) {
    if rows.isEmpty, let whenEmpty {
      self.init(fields, lines: [whenEmpty])
    } else {
      self.init(fields, lines: TextTable.lines([headings] + rows))
      opening = .headings
    }
  }
}

extension JSON {
  /// An array with each value as text.
  package static func texts(_ values: some Sequence<some CustomStringConvertible>) -> JSON {
    .array(values.map { value in .text(value.description) })
  }

  package static func optionalNumber(_ number: Int?) -> JSON { number.map(JSON.number) ?? .null }
}
