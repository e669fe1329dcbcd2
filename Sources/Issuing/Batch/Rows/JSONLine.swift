import FoundationEssentials
import Support

/// One line of JSON Lines. Numbers stay as they were written, which Foundation's decoder does not offer.
struct JSONLine {
  private static let quote = UInt8(ascii: "\"")
  private static let backslash = UInt8(ascii: "\\")

  /// In the line's order. `null` is empty, and a list or an object is its JSON text.
  private(set) var members: [(name: String, value: String)] = []
  private var rest: ArraySlice<UInt8>

  /// `nil` unless the line is one object.
  init?(_ line: ArraySlice<UInt8>) {
    rest = line
    guard take("{") else { return nil }
    if !take("}") {
      repeat {
        guard let name = text(), take(":"), let value = text() ?? literal() else { return nil }
        members.append((name, value.trimmed))
        // That is enough for the line to be refused.
        if members.count > RowFile.columnLimit { return }
      } while take(",")
      guard take("}") else { return nil }
    }
    // Lines that were cut from a list keep their commas.
    _ = take(",")
    guard rest.isEmpty else { return nil }
  }

  /// Whether the line is a comment in one of the ways that people write them in such files.
  static func isComment(_ line: ArraySlice<UInt8>) -> Bool {
    let text = line.drop(while: \.isBlank)
    if text.starts(with: "/*".utf8) {
      // A row may follow such a comment.
      guard let end = text.firstRange(of: Bytes("*/".utf8))?.upperBound else { return false }
      return text[end...].allSatisfy(\.isBlank)
    }
    return text.starts(with: "#".utf8) || text.starts(with: "//".utf8)
  }

  private mutating func take(_ symbol: Unicode.Scalar) -> Bool {
    rest = rest.drop(while: \.isBlank)
    guard rest.first == UInt8(ascii: symbol) else { return false }
    rest = rest.dropFirst().drop(while: \.isBlank)
    return true
  }

  /// The index after the string that starts at `start`.
  private func endOfText(at start: Int) -> Int? {
    var index = start + 1
    while index < rest.endIndex {
      if rest[index] == Self.quote { return index + 1 }
      if rest[index] == Self.backslash { index += 1 }
      index += 1
    }
    return nil
  }

  private mutating func text() -> String? {
    guard rest.first == Self.quote, let end = endOfText(at: rest.startIndex) else { return nil }
    let written = rest[..<end]
    let text: String? =
      if written.contains(Self.backslash) {
        try? JSONDecoder().decode(String.self, from: Data(written))
      } else {
        String(decoding: written.dropFirst().dropLast(), as: UTF8.self)
      }
    if text != nil { rest = rest[end...] }
    return text
  }

  /// Any value but a string.
  private mutating func literal() -> String? {
    var end = rest.startIndex
    var depth = 0
    while end < rest.endIndex, depth > 0 || !",}".utf8.contains(rest[end]) {
      if "[{".utf8.contains(rest[end]) { depth += 1 }
      if "]}".utf8.contains(rest[end]) { depth -= 1 }
      if rest[end] == Self.quote {
        end = endOfText(at: end) ?? rest.endIndex
      } else {
        end += 1
      }
    }
    let written = String(decoding: rest[..<end], as: UTF8.self).trimmed
    rest = rest[end...]
    if written == "null" { return "" }
    let isNumber = !written.isEmpty && written.utf8.allSatisfy("0123456789+-.eE".utf8.contains)
    let isNested = written.hasPrefix("[") || written.hasPrefix("{")
    guard isNumber || isNested || written == "true" || written == "false" else { return nil }
    return written
  }
}

extension UInt8 {
  /// Whether it is a space or a control character of ASCII.
  var isBlank: Bool { self <= UInt8(ascii: " ") }
}
