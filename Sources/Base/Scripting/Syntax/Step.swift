/// One statement of a script, with the block that it may have.
struct Step {
  enum Values {
    case range(Expression)
    case list([Expression])
  }

  enum Action {
    case command([Word])
    case assign(String, Expression)
    case expect(Expression, otherwise: Expression?)
    /// The first branch whose condition holds is run. `else` has the condition `true`.
    case branch([(condition: Expression, body: [Step])])
    case loop(String, over: Values, body: [Step])
    case leaveLoop
    case include(Script)
  }

  let line: Int
  let action: Action

  /// The step's own expressions, without those of the steps inside it.
  var expressions: [Expression] {
    switch action {
    case .command(let words): words.flatMap(\.expressions)
    case .assign(_, let value): [value]
    case .expect(let condition, otherwise: nil): [condition]
    case .expect(let condition, otherwise: let message?): [condition, message]
    case .branch(let branches): branches.map(\.condition)
    case .loop(_, .range(let count), _): [count]
    case .loop(_, .list(let items), _): items
    case .leaveLoop, .include: []
    }
  }
}
