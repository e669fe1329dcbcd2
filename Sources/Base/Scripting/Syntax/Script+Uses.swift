extension Script {
  /// The functions whose first argument is the label of a stored secret key.
  static let keyFunctions: Set<String> = ["key", "issuer_key", "certify"]

  /// The labels of the stored keys that the script may use, as far as they are written out in it or its includes.
  package var keyLabels: Set<String> {
    var labels: Set<String> = []
    var textsByVariable: [String: Set<String>] = [:]
    func search(_ expression: Expression) {
      if case .call(let name, let arguments) = expression, Self.keyFunctions.contains(name) {
        if let label = arguments.first?.writtenText { labels.insert(label) }
        if case .variable(let variable) = arguments.first {
          labels.formUnion(textsByVariable[variable] ?? [])
        }
      }
      for part in expression.parts { search(part) }
    }
    Self.forEachStep(in: steps) { step in
      for expression in step.expressions { search(expression) }
      if case .assign(let variable, let value) = step.action, let text = value.writtenText {
        textsByVariable[variable, default: []].insert(text)
      }
    }
    return labels
  }

  /// Whether the script or an included file has the one-word command `name`, in a block or not.
  package func hasCommand(_ name: String) -> Bool {
    var isFound = false
    Self.forEachStep(in: steps) { step in
      guard case .command(let words) = step.action else { return }
      if words.first?.argument(expand: { _ in "" }).text == name { isFound = true }
    }
    return isFound
  }

  private static func forEachStep(in steps: [Step], _ visit: (Step) -> Void) {
    for step in steps {
      visit(step)
      switch step.action {
      case .branch(let branches): for branch in branches { forEachStep(in: branch.body, visit) }
      case .loop(_, _, let body): forEachStep(in: body, visit)
      case .include(let included): forEachStep(in: included.steps, visit)
      case .command, .assign, .expect, .leaveLoop: break
      }
    }
  }
}

extension Step {
  /// The step's own expressions, without those of the steps inside it.
  fileprivate var expressions: [Expression] {
    switch action {
    case .command(let words): words.flatMap(\.expressions)
    case .assign(_, let value): [value]
    case .expect(let condition, let message): [condition, message].compactMap { $0 }
    case .branch(let branches): branches.map(\.condition)
    case .loop(_, .range(let count), _): [count]
    case .loop(_, .list(let items), _): items
    case .leaveLoop, .include: []
    }
  }
}

extension Expression {
  fileprivate var parts: [Expression] {
    switch self {
    case .literal, .variable: []
    case .text(let word): word.expressions
    case .call(_, let arguments): arguments
    case .not(let operand): [operand]
    case .chain(let first, let rest): [first] + rest.map(\.1)
    }
  }

  /// The text between its quotes, if nothing is expanded there.
  fileprivate var writtenText: String? {
    guard case .text(let word) = self, word.expressions.isEmpty else { return nil }
    return word.argument { _ in "" }.text
  }
}
