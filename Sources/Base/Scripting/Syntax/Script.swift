import Support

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
  }

  case literal(Value)
  case variable(String)
  /// Text in quotes, which may hold `${…}`.
  case text(Word)
  case call(String, [Expression])
  case not(Expression)
  /// A first operand and those that follow it, from left to right. Being flat, a long chain needs no deep stack.
  case chain(Expression, [(Operator, Expression)])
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
    parts.compactMap { if case .expansion(let expression) = $0 { expression } else { nil } }
  }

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
}

/// Parsed commands: a file, a line from the prompt, or the program's arguments.
package struct Script {
  package static let sizeLimit = 16 << 20

  let steps: [Step]
  /// The file's name, for errors; `nil` leaves positions out of them.
  package let name: String?
  /// The files that it includes, directly or not. In a bundle they are relative to the bundle's folder.
  package let includedFiles: [String]

  /// Throws `invalidInput` for bad syntax.
  package init(_ source: String, name: String? = nil, firstLine: Int = 1) throws(SeshellError) {
    try self.init(source, name: name, firstLine: firstLine, includes: Includes())
  }

  /// `source` is the text of the file at `path`, beside which its includes are looked for.
  package init(_ source: String, path: String) throws(SeshellError) {
    try self.init(source, name: path, includes: Includes(startingAt: path))
  }

  /// A bundle's script, which can include only what is in the bundle's folder.
  package init(file name: String, inBundle folder: String) throws(SeshellError) {
    try self.init(
      String(textFile: "\(folder)/\(name)", limit: Self.sizeLimit), name: name,
      includes: Includes(startingAt: name, inBundle: folder))
  }

  init(_ source: String, name: String?, firstLine: Int = 1, includes: Includes) throws(SeshellError) {
    var parser = Parser(source, line: firstLine, includes: includes)
    self.name = name
    do {
      steps = try parser.script()
    } catch {
      throw name.map { error.at("\($0):\(parser.line)") } ?? error
    }
    includedFiles = includes.files
  }

  /// One command from words that a shell has already split. Nothing in them is expanded.
  package init(arguments: [String]) {
    steps = [Step(line: 1, action: .command(arguments.map { Word(parts: [.bare($0)]) }))]
    name = nil
    includedFiles = []
  }

  /// `start`, and as many lines from `nextLine` as it needs because it stops inside a block or after a `\`.
  /// Each line is parsed once. Bad syntax ends the reading, and is left for `init` to report.
  package static func completing(_ start: String, with nextLine: @escaping () throws -> String?) throws
    -> String
  {
    var source = start
    var failure: (any Error)?
    var parser = Parser(start, line: 1, includes: nil) {
      guard failure == nil else { return nil }
      do {
        guard let line = try nextLine() else { return nil }
        source += "\n" + line
        return line
      } catch {
        failure = error
        return nil
      }
    }
    do { _ = try parser.script() } catch {
      if error.code == .cancelled { throw error }
    }
    if let failure { throw failure }
    return source
  }

  /// The words of every command, in blocks too, with each `${…}` left empty.
  package var commands: [[Argument]] {
    func collect(_ steps: [Step]) -> [[Argument]] {
      steps.flatMap { step -> [[Argument]] in
        switch step.action {
        case .command(let words): [words.map { $0.argument { _ in "" } }]
        case .branch(let branches): branches.flatMap { collect($0.body) }
        case .loop(_, _, let body): collect(body)
        case .assign, .expect, .leaveLoop, .include: []
        }
      }
    }
    return collect(steps)
  }

  /// Whether `text` can name a variable.
  package static func isName(_ text: String) -> Bool {
    text.unicodeScalars.allSatisfy(\.isNameCharacter) && text.first?.isNumber == false
      && !Parser.reserved.contains(text)
  }

  /// The variable that `NAME=VALUE` sets. A dash would be a minus in an expression, so it becomes an underscore.
  package static func variable(for name: String) -> String {
    name.first == "-" || !name.utf8.contains(UInt8(ascii: "-"))
      ? name : String(name.map { $0 == "-" ? "_" : $0 })
  }

  func locate(_ error: any Error, at step: Step) -> SeshellError {
    name.map { SeshellError(error).at("\($0):\(step.line)") } ?? SeshellError(error)
  }
}

extension Unicode.Scalar {
  var isNameCharacter: Bool {
    (0x61...0x7A).contains(value | 0x20) || (0x30...0x39).contains(value) || self == "_"
  }
}
