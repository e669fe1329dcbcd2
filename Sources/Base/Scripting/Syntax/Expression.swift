indirect enum Expression {
  enum Operator: String {
    case or, and
    case equal = "=="
    case notEqual = "!="
    case lessOrEqual = "<="
    case greaterOrEqual = ">="
    case less = "<"
    case greater = ">"
    case plus = "+"
    case minus = "-"

    /// What stands between "Expected" and the right side, if this is a comparison.
    var relation: String? {
      switch self {
      case .equal: ""
      case .notEqual: "anything but "
      case .less: "less than "
      case .greater: "more than "
      case .lessOrEqual: "at most "
      case .greaterOrEqual: "at least "
      case .or, .and, .plus, .minus: nil
      }
    }
  }

  case literal(Value)
  case variable(String)
  /// Text in quotes, which may hold `${…}`.
  case text(Word)
  case call(String, [Expression])
  case not(Expression)
  /// A first operand and those that follow it, from left to right. Being flat, a long chain needs no deep stack.
  case chain(Expression, [(operation: Operator, operand: Expression)])

  /// The expressions directly inside it.
  var parts: [Expression] {
    switch self {
    case .literal, .variable: []
    case .text(let word): word.expressions
    case .call(_, let arguments): arguments
    case .not(let operand): [operand]
    case .chain(let first, let rest): [first] + rest.map(\.operand)
    }
  }
}

/// One word of a command, before expansion.
struct Word {
  enum Part {
    case bare(String)
    case quoted(String)
    case expansion(Expression)
  }

  var parts: [Part] = []

  var expressions: [Expression] {
    parts.compactMap { part in
      guard case .expansion(let expression) = part else { return nil }
      return expression
    }
  }

  /// The argument with each `${…}` left empty.
  var unexpanded: Argument { argument { _ in "" } }

  /// The argument that the word stands for; `expand` gives the text of each `${…}`.
  func argument(expand: (Expression) throws -> String) rethrows -> Argument {
    var argument = Argument(typed: "")
    for part in parts {
      switch part {
      case .bare(let text): argument.append(text, from: .bare)
      case .quoted(let text): argument.append(text, from: .quoted)
      case .expansion(let expression): argument.append(try expand(expression), from: .expansion)
      }
    }
    return argument
  }
}
