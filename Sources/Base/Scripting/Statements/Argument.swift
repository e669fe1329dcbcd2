import Support

/// One expanded word of a command, which remembers how much of it the author wrote.
///
/// Only bare text can be a command, an option or `@FILE`, so a variable's value is always just a value.
package struct Argument {
  enum Origin {
    case bare, quoted, expansion
  }

  package private(set) var text: String
  /// The start of `text` up to the first quote or expansion.
  private(set) var bare: String
  /// The start of `text` up to the first expansion.
  private var authored: String
  private var hasQuote = false
  private(set) var hasExpansion = false

  /// Whether the author wrote all of it, with no `${…}`.
  package var isLiteral: Bool { !hasExpansion }

  /// Whether it has no quote and no `${…}`, as the words of a command's name must.
  var isBare: Bool { bare == text && !hasExpansion }

  init(typed text: String) {
    self.text = text
    bare = text
    authored = text
  }

  mutating func append(_ more: String, from origin: Origin) {
    hasQuote = hasQuote || origin == .quoted
    hasExpansion = hasExpansion || origin == .expansion
    text += more
    if !hasExpansion { authored += more }
    if !hasExpansion && !hasQuote { bare += more }
  }

  /// The two sides of the first `=` that the author wrote, or `nil` if there is none.
  package var assignment: (name: String, value: Argument)? {
    guard let count = Array(authored.utf8).firstIndex(of: UInt8(ascii: "=")) else { return nil }
    func rest(_ text: String) -> String { String(decoding: text.utf8.dropFirst(count + 1), as: UTF8.self) }
    var value = self
    value.text = rest(text)
    value.bare = rest(bare)
    value.authored = rest(authored)
    return (String(decoding: text.utf8.prefix(count), as: UTF8.self), value)
  }

  /// The path in a bare `@FILE`; `-` means standard input. `@@` starts a value that begins with `@`.
  package var fileReference: String? {
    guard bare.hasPrefix("@"), !bare.hasPrefix("@@") else { return nil }
    return String(text.dropFirst())
  }

  /// The text of a value that is not a file reference.
  package var literal: String { bare.hasPrefix("@@") ? String(text.dropFirst()) : text }
}
