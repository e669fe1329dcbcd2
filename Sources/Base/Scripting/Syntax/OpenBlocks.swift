/// Counts the blocks that a failed command has left open, so that their other lines are not run on their own.
///
/// It goes by the braces alone, since the parser stops at bad syntax.
package struct OpenBlocks {
  private var count = 0

  package init(in source: String) {
    for line in source.split(separator: "\n") { read(line) }
  }

  package var isEmpty: Bool { count == 0 }

  /// Takes in the braces of one more line, except those in quotes, in a comment or of a `${…}`.
  package mutating func read(_ line: some StringProtocol) {
    var rest = Array(line.unicodeScalars)[...]
    var expansions = 0
    var previous: Unicode.Scalar = " "
    while let scalar = rest.popFirst() {
      switch scalar {
      case "#" where previous.isSpace || previous == ";": return
      case "\\": rest = rest.dropFirst()
      case "\"", "'": rest = Self.skipping(quote: scalar, in: rest)
      case "{" where previous == "$": expansions += 1
      case "{": count += 1
      case "}" where expansions > 0: expansions -= 1
      case "}" where count > 0: count -= 1
      default: break
      }
      previous = scalar
    }
  }

  /// What follows the closing quote. A quote that is not closed hides nothing.
  private static func skipping(quote: Unicode.Scalar, in text: ArraySlice<Unicode.Scalar>)
    -> ArraySlice<Unicode.Scalar>
  {
    var rest = text
    while let scalar = rest.popFirst() {
      if scalar == quote { return rest }
      if scalar == "\\", quote == "\"" { rest = rest.dropFirst() }
    }
    return text
  }
}
