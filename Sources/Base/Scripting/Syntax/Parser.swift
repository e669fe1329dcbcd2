import Support

/// Reads steps and words. Errors never quote the source, which may hold a secret.
struct Parser {
  static let reserved: Set<String> = ["and", "or", "not", "true", "false", "else", "in"]
  private static let depthLimit = 32

  private var scalars: [Unicode.Scalar]
  /// `nil` reads no files, for a caller that wants only to find where the source ends.
  private let includes: Includes?
  /// Asked for one more line wherever the source runs out and more could complete it.
  private let nextLine: () -> String?
  private var position = 0
  private var depth = 0
  private var loopDepth = 0
  private(set) var line: Int

  init(_ source: String, line: Int, includes: Includes?, nextLine: @escaping () -> String? = { nil }) {
    self.includes = includes
    self.nextLine = nextLine
    scalars = Array(source.unicodeScalars)
    self.line = line
  }

  // MARK: Steps

  mutating func script() throws(SeshellError) -> [Step] {
    let steps = try steps()
    guard next == nil else { throw problem("This } closes no block.") }
    return steps
  }

  private mutating func steps() throws(SeshellError) -> [Step] {
    var steps: [Step] = []
    while true {
      try skipSpace()
      let isInBlock = depth > 0
      if next == nil, isInBlock { appendLine() }
      if next == nil || next == "}" { return steps }
      if take(";") || take("\n") { continue }
      try Interrupt.check()
      steps.append(Step(line: line, action: try action()))
      try skipSpace()
      guard isAtEndOfStep else { throw problem("Expected the end of the line.") }
    }
  }

  private mutating func action() throws(SeshellError) -> Step.Action {
    if let hex = takeLineOfHex() { return .command([Word(parts: [.bare(hex)])]) }
    if try take(keyword: "let") {
      let name = try variableName()
      try require("=")
      return .assign(name, try expression())
    }
    if try take(keyword: "expect") {
      let condition = try expression()
      guard try take(keyword: "else") else { return .expect(condition, otherwise: nil) }
      return .expect(condition, otherwise: try expression())
    }
    if try take(keyword: "if") { return try branch() }
    if try take(keyword: "for") { return try loop() }
    if try take(keyword: "include") { return .include(try included()) }
    if try take(keyword: "break") {
      guard loopDepth > 0 else { throw problem("`break` belongs inside a `for` block.") }
      return .leaveLoop
    }
    guard try !take(keyword: "else") else { throw problem("Put `else` on the line of the closing }.") }
    var words: [Word] = []
    while !isAtEndOfStep {
      words.append(try word())
      try skipSpace()
    }
    return .command(words)
  }

  /// What follows `if`.
  private mutating func branch() throws(SeshellError) -> Step.Action {
    var branches = [(condition: try expression(), body: try block())]
    while try take(keyword: "else") {
      guard try take(keyword: "if") else {
        branches.append((condition: .literal(.truth(true)), body: try block()))
        break
      }
      branches.append((condition: try expression(), body: try block()))
    }
    return .branch(branches)
  }

  /// What follows `for`.
  private mutating func loop() throws(SeshellError) -> Step.Action {
    let name = try variableName()
    guard try take(keyword: "in") else {
      throw problem("Write `for NAME in range(COUNT) { … }` or `for NAME in [A, B] { … }`.")
    }
    loopDepth += 1
    defer { loopDepth -= 1 }
    return .loop(name, over: try loopValues(), body: try block())
  }

  private mutating func loopValues() throws(SeshellError) -> Step.Values {
    try skipSpace()
    guard take("[") else { return .range(try expression()) }
    var items: [Expression] = []
    repeat {
      try skipLines()
      if next == nil || next == "]" { break }
      items.append(try expression())
      try skipLines()
    } while take(",")
    try require("]")
    return .list(items)
  }

  private mutating func skipLines() throws(SeshellError) {
    repeat {
      try skipSpace()
      if next == nil { appendLine() }
    } while take("\n")
  }

  private mutating func included() throws(SeshellError) -> Script {
    try skipSpace()
    let file = isAtEndOfStep ? Word() : try word()
    let path = file.unexpanded
    guard !path.text.isEmpty, !path.hasExpansion else {
      throw problem(
        "Write `include FILE`, with no variable in the name: the file is read before the script runs.")
    }
    guard let includes else { return try Script("") }
    return try includes.script(path.text)
  }

  /// Long scripts are mostly such lines, and one word costs far less to check and run than one for each byte.
  private mutating func takeLineOfHex() -> String? {
    guard let first = next, ("0"..."9").contains(first) else { return nil }
    let line = scalars[position...].prefix { scalar in
      switch scalar {
      case " ", "0"..."9", "A"..."F", "a"..."f": true
      default: false
      }
    }
    guard line.endIndex == scalars.count || scalars[line.endIndex] == "\n" else { return nil }
    position = line.endIndex
    return String(decoding: line.map { UInt8(truncatingIfNeeded: $0.value) }, as: UTF8.self)
  }

  private mutating func block() throws(SeshellError) -> [Step] {
    try require("{")
    let body = try nested { parser throws(SeshellError) in try parser.steps() }
    guard take("}") else { throw problem("A block has no closing }.") }
    return body
  }

  private mutating func variableName() throws(SeshellError) -> String {
    try skipSpace()
    let name = takeWhile(\.isNameCharacter)
    guard Script.isName(name) else { throw problem("Expected a name of letters, digits and underscores.") }
    return name
  }

  private var isAtEndOfStep: Bool { next == nil || next == "\n" || next == ";" || next == "}" }

  // MARK: Words

  private mutating func word() throws(SeshellError) -> Word {
    var word = Word()
    while let scalar = next, !scalar.isSpace, scalar != ";", !isAtContinuation() {
      if scalar == "\"" || scalar == "'" {
        word.parts += try quoted().parts
      } else if take("${") {
        word.parts.append(try expansion())
      } else if take("\\") {
        guard let escaped = advance() else { throw problem("Nothing follows the last \\.") }
        word.parts.append(.quoted(String(escaped)))
      } else {
        // The first character may be a `$` that starts no expansion.
        advance()
        word.parts.append(.bare(String(scalar) + takeWhile(Self.continuesWord)))
      }
    }
    return word
  }

  private static func continuesWord(_ scalar: Unicode.Scalar) -> Bool {
    switch scalar {
    case "\"", "'", ";", "$", "\\": false
    default: !scalar.isSpace
    }
  }

  /// Text in single quotes stands as it is. In double quotes, `${…}` expands and `\` protects `"`, `$` and `\`.
  mutating func quoted() throws(SeshellError) -> Word {
    let quote = advance()
    var word = Word()
    var text = ""
    while next != quote {
      if quote == "\"", take("${") {
        word.parts += [.quoted(text), try expansion()]
        text = ""
        continue
      }
      if quote == "\"", starts("\\\"") || starts("\\$") || starts("\\\\") { advance() }
      guard next != "\n", let scalar = advance() else {
        throw problem("A quote is not closed. For an apostrophe, put the whole text in double quotes.")
      }
      text.unicodeScalars.append(scalar)
    }
    advance()
    word.parts.append(.quoted(text))
    return word
  }

  private mutating func expansion() throws(SeshellError) -> Word.Part {
    let inner = try expression()
    try require("}")
    return .expansion(inner)
  }

  // MARK: Characters

  var next: Unicode.Scalar? { position < scalars.count ? scalars[position] : nil }

  @discardableResult
  private mutating func advance() -> Unicode.Scalar? {
    guard let scalar = next else { return nil }
    position += 1
    if scalar == "\n" { line += 1 }
    return scalar
  }

  private func starts(_ text: String) -> Bool {
    var index = position
    for scalar in text.unicodeScalars {
      guard index < scalars.count, scalars[index] == scalar else { return false }
      index += 1
    }
    return true
  }

  mutating func take(_ text: String) -> Bool {
    guard starts(text) else { return false }
    for _ in text.unicodeScalars { advance() }
    return true
  }

  mutating func take(keyword: String) throws(SeshellError) -> Bool {
    try skipSpace()
    guard starts(keyword) else { return false }
    if let following = scalars.dropFirst(position + keyword.utf8.count).first {
      let wordGoesOn = following.isNameCharacter || following == "-"
      if wordGoesOn { return false }
    }
    return take(keyword)
  }

  mutating func takeWhile(_ belongs: (Unicode.Scalar) -> Bool) -> String {
    var text = ""
    while let scalar = next, belongs(scalar) {
      text.unicodeScalars.append(scalar)
      advance()
    }
    return text
  }

  mutating func require(_ text: String) throws(SeshellError) {
    try skipSpace()
    guard take(text) else { throw problem("Expected \(text) here.") }
  }

  /// Passes over blanks, a comment and `\` at the end of a line.
  mutating func skipSpace() throws(SeshellError) {
    repeat {
      _ = takeWhile { $0 != "\n" && $0.isSpace }
    } while isAtContinuation() && take("\\\n")
    if next == "#" { _ = takeWhile { $0 != "\n" } }
    if isAtLastBackslash { throw problem("Nothing follows the last \\.") }
  }

  private var isAtLastBackslash: Bool { position == scalars.count - 1 && next == "\\" }

  /// Whether a `\` that continues the line comes next.
  private mutating func isAtContinuation() -> Bool {
    if isAtLastBackslash { appendLine() }
    return starts("\\\n")
  }

  private mutating func appendLine() {
    guard let more = nextLine() else { return }
    scalars.append("\n")
    scalars += more.unicodeScalars
  }

  mutating func nested<Result>(_ body: (inout Parser) throws(SeshellError) -> Result) throws(SeshellError)
    -> Result
  {
    guard depth < Self.depthLimit else {
      throw problem(
        "Blocks and expressions nest at most \(Self.depthLimit) deep. Use variables for the parts.")
    }
    depth += 1
    defer { depth -= 1 }
    return try body(&self)
  }

  func problem(_ message: String) -> SeshellError { SeshellError(.invalidInput, message) }
}
