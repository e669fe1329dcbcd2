import Support

/// What a script will do with its inputs, as far as that can be told without a card or a key.
///
/// It keeps the steps whose values follow from the inputs alone, so that many sets of inputs can be tried quickly.
package struct Foresight {
  /// A command of the script, with each `${…}` left empty.
  package struct Call {
    package let invocation: Invocation
    /// Its `NAME=VALUE` operands, with the inputs that each value is made from.
    package let assignments: [(name: String, value: Argument, inputs: [String])]
    /// Its file and line.
    package let place: String
  }

  package struct Fault {
    /// The inputs that the failing value was made from.
    package let inputs: [String]
    package let error: SeshellError
  }

  /// Given a call's index, an operand's name and its value, it throws if the value will be refused.
  package typealias AssignmentCheck = (_ call: Int, _ name: String, _ value: String) throws -> Void

  private struct Node {
    enum Action {
      case assign(String, Expression)
      case expect(Expression, Expression?)
      case branch([(condition: Expression, body: [Node])])
      case command([Word])
      case assignment(call: Int, Word)
    }

    let action: Action
    let inputs: [String]
  }

  /// The variables that the script reads before it sets them, in order.
  package private(set) var inputs: [String] = []
  package private(set) var calls: [Call] = []
  private let interpreter: Interpreter
  private let unknowable: Set<String>
  private var plan: [Node] = []
  /// For each variable that has been met, the inputs that its value is made from.
  private var origins: [String: Set<String>] = [:]
  /// The variables whose values depend on more than the inputs.
  private var unknown: Set<String> = []

  /// `unknowable` are inputs whose values are not there beforehand.
  package init(_ script: Script, by interpreter: Interpreter, unknowable: Set<String> = []) throws {
    self.interpreter = interpreter
    self.unknowable = unknowable
    plan = try compile(script.steps, of: script, within: [])
  }

  /// What would stop the script if it had these inputs. Each input is blamed once.
  package func faults(with values: [String: Value], checking check: AssignmentCheck) -> [Fault] {
    interpreter.variables = values
    var faults: [Fault] = []
    _ = run(plan, checking: check, into: &faults)
    return faults
  }

  /// Returns false where the script would not go on.
  private func run(_ nodes: [Node], checking check: AssignmentCheck, into faults: inout [Fault]) -> Bool {
    for node in nodes {
      do {
        switch node.action {
        case .assign(let name, let value): interpreter.variables[name] = try interpreter.evaluate(value)
        case .expect(let condition, let message): try interpreter.expect(condition, otherwise: message)
        case .branch(let branches):
          let taken = try branches.first { try interpreter.evaluate($0.condition).asTruth() }
          guard run(taken?.body ?? [], checking: check, into: &faults) else { return false }
        case .command(let words):
          let (statement, invocation) = try interpreter.table.resolve(words.map(interpreter.expand))
          let action = try statement.prepare(invocation)
          if statement.signature.name == "exit" { return false }
          if statement.signature.name == "fail" { _ = try action(interpreter) }
        case .assignment(let call, let word):
          if let (name, value) = try interpreter.expand(word).assignment, value.fileReference == nil {
            try check(call, name, value.literal)
          }
        }
      } catch {
        if !faults.contains(where: { $0.inputs == node.inputs }) {
          faults.append(Fault(inputs: node.inputs, error: SeshellError(error)))
        }
        switch node.action {
        case .assign, .branch: return false
        case .expect, .command, .assignment: break
        }
      }
    }
    return true
  }

  /// `context` is the inputs that decide whether these steps run, or `nil` if more than the inputs decides that.
  private mutating func compile(_ steps: [Step], of script: Script, within context: Set<String>?) throws
    -> [Node]
  {
    var nodes: [Node] = []
    for step in steps {
      func keep(_ action: Node.Action, _ source: (inputs: Set<String>, isKnown: Bool)) {
        guard let context, source.isKnown else { return }
        nodes.append(Node(action: action, inputs: (source.inputs.isEmpty ? context : source.inputs).sorted()))
      }
      switch step.action {
      case .assign(let name, let value):
        let source = trace([value])
        keep(.assign(name, value), source)
        set(name, from: source.inputs, isKnown: source.isKnown && context != nil)
      case .expect(let condition, let message):
        keep(.expect(condition, message), trace([condition] + (message.map { [$0] } ?? [])))
      case .command(let words):
        let source = trace(words.flatMap(\.expressions))
        let call = try note(words, at: step, of: script)
        if call.invocation.signature.operands.last?.contains("=") == true {
          for word in words { keep(.assignment(call: calls.count - 1, word), trace(word.expressions)) }
        } else if !source.inputs.isEmpty || ["fail", "exit"].contains(call.invocation.signature.name) {
          keep(.command(words), source)
        }
      case .branch(let branches):
        let source = trace(branches.map(\.condition))
        let inner = source.isKnown ? context?.union(source.inputs) : nil
        let before = unknown
        var after = unknown
        var compiled = [(condition: Expression, body: [Node])]()
        for (condition, body) in branches {
          unknown = before
          compiled.append((condition, try compile(body, of: script, within: inner)))
          after.formUnion(unknown)
        }
        unknown = after
        keep(.branch(compiled), source)
        // After an `exit` that the card decides on, nothing more is certain to run.
        if inner == nil, branches.contains(where: { Self.exits($0.body) }) {
          _ = try compile(Array(steps.drop { $0.line <= step.line }), of: script, within: nil)
          return nodes
        }
      case .loop(let name, let values, let body):
        switch values {
        case .range(let count): set(name, from: trace([count]).inputs, isKnown: false)
        case .list(let items): set(name, from: trace(items).inputs, isKnown: false)
        }
        _ = try compile(body, of: script, within: nil)
      case .include(let included): nodes += try compile(included.steps, of: included, within: context)
      case .leaveLoop: break
      }
    }
    return nodes
  }

  private static func exits(_ steps: [Step]) -> Bool {
    Script(steps, like: nil).commands.contains { $0.first?.text == "exit" }
  }

  private mutating func note(_ words: [Word], at step: Step, of script: Script) throws -> Call {
    let arguments = words.map { $0.argument { _ in "" } }
    let place = "\(script.name ?? ""):\(step.line)"
    let invocation: Invocation
    do { invocation = try interpreter.table.resolve(arguments).invocation } catch { throw error.at(place) }
    let assignments = zip(words, arguments).compactMap { word, argument in
      argument.text.hasPrefix("--")
        ? nil : argument.assignment.map { ($0.name, $0.value, trace(word.expressions).inputs.sorted()) }
    }
    for name in invocation.variablesSet { set(name, from: [], isKnown: false) }
    let call = Call(invocation: invocation, assignments: assignments, place: place)
    calls.append(call)
    return call
  }

  private mutating func set(_ name: String, from inputs: Set<String>, isKnown: Bool) {
    origins[name, default: []].formUnion(inputs)
    if isKnown { unknown.remove(name) } else { unknown.insert(name) }
  }

  /// The inputs that expressions are made from, and whether those alone decide their values.
  private mutating func trace(_ expressions: [Expression]) -> (inputs: Set<String>, isKnown: Bool) {
    var found = Set<String>()
    var isKnown = true
    for expression in expressions {
      var parts: [Expression] = []
      switch expression {
      case .literal: break
      case .variable(let name):
        if origins[name] == nil {
          inputs.append(name)
          set(name, from: [name], isKnown: !unknowable.contains(name))
        }
        found.formUnion(origins[name] ?? [])
        if unknown.contains(name) { isKnown = false }
      case .text(let word): parts = word.expressions
      case .call(let name, let arguments):
        parts = arguments
        if name == "random" || interpreter.functions.storedNames.contains(name) { isKnown = false }
      case .not(let operand): parts = [operand]
      case .chain(let first, let rest): parts = [first] + rest.map(\.1)
      }
      guard !parts.isEmpty else { continue }
      let inner = trace(parts)
      found = found.union(inner.inputs)
      isKnown = isKnown && inner.isKnown
    }
    return (found, isKnown)
  }
}

extension Script {
  fileprivate init(_ steps: [Step], like other: Script?) {
    self.steps = steps
    name = other?.name
    includedFiles = []
  }

  /// The steps up to and with the first command `name` that stands outside any block, and those after it.
  package func split(after name: String) -> (head: Script, rest: Script)? {
    let index = steps.firstIndex { step in
      guard case .command(let words) = step.action else { return false }
      return words.first?.argument { _ in "" }.text == name
    }
    return index.map {
      (Script(Array(steps[...$0]), like: self), Script(Array(steps[($0 + 1)...]), like: self))
    }
  }
}
