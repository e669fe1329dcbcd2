import Support

/// Looks through a script for mistakes before anything is sent.
struct Checker {
  let interpreter: Interpreter
  /// Whether to check the files that commands name, too.
  let looksAhead: Bool
  /// The variables that some earlier step may have set, besides those that the interpreter has already.
  var variablesSet: Set<String> = []

  mutating func check(_ steps: [Step], of script: Script) throws {
    for step in steps {
      try Interrupt.check()
      var bodies: [[Step]] = []
      do {
        let expressions = step.expressions
        try expressions.forEach(check)
        switch step.action {
        case .command(let words): try check(command: words, isLiteral: expressions.isEmpty)
        case .assign(let name, _): variablesSet.insert(name)
        case .branch(let branches): bodies = branches.map(\.body)
        case .loop(let name, _, let body):
          variablesSet.insert(name)
          bodies = [body]
        case .include(let included): try check(included.steps, of: included)
        case .expect, .leaveLoop: break
        }
      } catch {
        throw script.locate(error, at: step)
      }
      for body in bodies { try check(body, of: script) }
    }
  }

  /// The arguments' values can be judged only if they are literal, with no `${…}`.
  private mutating func check(command words: [Word], isLiteral: Bool) throws {
    let (statement, invocation) = try interpreter.table.resolve(words.map(\.unexpanded))
    let effects = invocation.effects
    if isLiteral {
      _ = try statement.prepare(invocation)
      try effects.variablesRead.forEach(requireVariable)
    }
    if looksAhead { try statement.signature.lookAhead?(invocation, interpreter) }
    variablesSet.formUnion(effects.variablesSet)
  }

  private func check(_ expression: Expression) throws {
    if case .variable(let name) = expression { try requireVariable(name) }
    if case .call(let name, let arguments) = expression {
      _ = try interpreter.functions.function(name, argumentCount: arguments.count)
    }
    try expression.parts.forEach(check)
  }

  private func requireVariable(_ name: String) throws {
    if variablesSet.contains(name) || interpreter.variables[name] != nil { return }
    // Hex that starts with a letter reads as a name, and may be a key.
    if name.count >= 4, name.allSatisfy(\.isHexDigit) {
      throw SeshellError(.invalidInput, "Bytes in an expression start with 0x.")
    }
    throw SeshellError(.invalidInput, "The variable \(name) is not set.").advising(
      ScriptRemedy.setVariable(name))
  }
}
