import Support

/// The lines of a log one at a time, trimmed, so that a long one is not held a second time in pieces.
struct LogLines {
  private var rest: Substring.UTF8View
  /// The number of the line that was taken last.
  private(set) var number = 0

  init(_ text: String) { rest = text[...].utf8 }

  mutating func next() -> String? {
    guard !rest.isEmpty else { return nil }
    let line = rest.prefix { $0 != UInt8(ascii: "\n") }
    rest = rest[line.endIndex...].dropFirst()
    number += 1
    return String(decoding: line, as: UTF8.self).trimmed
  }

  /// The next line if it meets the condition. Otherwise that line stays the next.
  mutating func next(if isWanted: (String) -> Bool) -> String? {
    var ahead = self
    guard let line = ahead.next(), isWanted(line) else { return nil }
    self = ahead
    return line
  }
}
