import Support

extension Parser {
  /// From the loosest binding to the tightest. `not` stands just before the comparisons.
  private static let levels: [[Expression.Operator]] = [
    [.or], [.and], [.equal, .notEqual, .lessOrEqual, .greaterOrEqual, .less, .greater], [.plus, .minus],
  ]
  private static let comparisonLevel = 2

  mutating func expression() throws(SeshellError) -> Expression { try expression(from: 0) }

  private mutating func expression(from level: Int) throws(SeshellError) -> Expression {
    try nested { parser throws(SeshellError) in try parser.chain(level) }
  }

  private mutating func chain(_ level: Int) throws(SeshellError) -> Expression {
    guard level < Self.levels.count else { return try operand() }
    if level == Self.comparisonLevel, try take(keyword: "not") { return .not(try expression(from: level)) }
    let first = try chain(level + 1)
    var rest: [(operation: Expression.Operator, operand: Expression)] = []
    while let found = try takeOperator(of: level) { rest.append((found, try chain(level + 1))) }
    return rest.isEmpty ? first : .chain(first, rest)
  }

  private mutating func takeOperator(of level: Int) throws(SeshellError) -> Expression.Operator? {
    try skipSpace()
    let isKeyword = level < Self.comparisonLevel
    for candidate in Self.levels[level] {
      let isFound = isKeyword ? try take(keyword: candidate.rawValue) : take(candidate.rawValue)
      if isFound { return candidate }
    }
    return nil
  }

  private mutating func operand() throws(SeshellError) -> Expression {
    try skipSpace()
    if next == "\"" || next == "'" { return .text(try quoted()) }
    if take("(") {
      let inner = try expression()
      try require(")")
      return inner
    }
    // `${name}` is how a variable is written in a command, so it is understood here too.
    if take("${") {
      let inner = try expression()
      try require("}")
      return inner
    }
    if take("0x") { return .literal(.bytes(try Bytes(hex: takeWhile(\.isNameCharacter)))) }
    let name = takeWhile(\.isNameCharacter)
    if let number = Int(name) { return .literal(.number(number)) }
    if let truth = Bool(name) { return .literal(.truth(truth)) }
    guard Script.isName(name) else {
      throw problem("Expected a value: 0x00A4 for bytes, \"text\", a number, a variable or a function call.")
    }
    guard take("(") else { return .variable(name) }
    var arguments: [Expression] = []
    try skipSpace()
    if take(")") { return .call(name, []) }
    repeat { arguments.append(try expression()) } while take(",")
    try require(")")
    return .call(name, arguments)
  }
}
