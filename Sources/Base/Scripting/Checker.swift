import Support

/// Looks through a script for mistakes before anything is sent.
struct Checker {
  let interpreter: Interpreter
  /// Whether to check the files that commands name, too.
  let looksAhead: Bool
  /// The variables that some earlier step may have set, besides those that the interpreter has already.
  var names: Set<String> = []

  mutating func check(_ steps: [Step], of script: Script) throws {
    for step in steps {
      try Interrupt.check()
      var bodies: [[Step]] = []
      do {
        switch step.action {
        case .command(let words): try check(command: words)
        case .assign(let name, let expression):
          try check(expression)
          names.insert(name)
        case .expect(let condition, let message):
          try ([condition] + (message.map { [$0] } ?? [])).forEach(check)
        case .branch(let branches):
          try branches.map(\.condition).forEach(check)
          bodies = branches.map(\.body)
        case .loop(let name, let values, let body):
          switch values {
          case .range(let expression): try check(expression)
          case .list(let items): try items.forEach(check)
          }
          names.insert(name)
          bodies = [body]
        case .include(let included): try check(included.steps, of: included)
        case .leaveLoop: break
        }
      } catch {
        throw script.locate(error, at: step)
      }
      for body in bodies { try check(body, of: script) }
    }
  }

  private mutating func check(command words: [Word]) throws {
    let expressions = words.flatMap(\.expressions)
    try expressions.forEach(check)
    let (statement, invocation) = try interpreter.table.resolve(words.map { $0.argument { _ in "" } })
    if expressions.isEmpty { _ = try statement.prepare(invocation) }
    if statement.signature.name == "store", let key = invocation.options["key"], expressions.isEmpty {
      try check(.variable(key))
    }
    if looksAhead { try statement.signature.lookAhead?(invocation, interpreter) }
    names.formUnion(invocation.variablesSet)
  }

  private func check(_ expression: Expression) throws {
    switch expression {
    case .literal: break
    case .variable(let name):
      guard names.contains(name) || interpreter.variables[name] != nil else {
        // Hex that starts with a letter reads as a name, and may be a key.
        let isHex = name.count >= 4 && name.allSatisfy(\.isHexDigit)
        throw SeshellError(
          .invalidInput,
          isHex
            ? "Bytes in an expression start with 0x."
            : "The variable \(name) is not set. Set it with `let`, or pass \(name)=VALUE.")
      }
    case .text(let word): try word.expressions.forEach(check)
    case .call(let name, let arguments):
      _ = try interpreter.functions.function(name, argumentCount: arguments.count)
      try arguments.forEach(check)
    case .not(let operand): try check(operand)
    case .chain(let first, let rest): try ([first] + rest.map(\.1)).forEach(check)
    }
  }
}
