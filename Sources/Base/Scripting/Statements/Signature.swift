import Support

/// How a command is written. Parsing, help and completion all come from it.
package struct Signature: Sendable {
  package struct Option: Sendable {
    /// Without its dashes.
    package let name: String
    /// What stands for the value in help, or `nil` for a flag. With `...` after it, the option repeats.
    package let value: String?
    package let summary: String

    package init(_ name: String, _ value: String? = nil, _ summary: String) {
      self.name = name
      self.value = value
      self.summary = summary
    }

    package var usage: String { "--\(name)" + (value.map { " \($0)" } ?? "") }

    /// The words that it takes, if `value` lists them as in `aes|des`. A list of placeholders is in capitals.
    var choices: [String] {
      guard let value, value.contains("|"), value != value.uppercased() else { return [] }
      return value.split(separator: "|").map(String.init)
    }

    /// `text` as the choice that it is in any case; else as it is, for the command to judge.
    func spelling(of text: String) -> String { choices.first { $0 == text.lowercased() } ?? text }
  }

  /// Sets the effects that a command has with these arguments, in which any `${…}` may be empty.
  package typealias Declaration = @Sendable (inout Effects, Invocation) -> Void

  /// One to three words, such as `secure open`.
  package let name: String
  /// As help shows them: `CRED` is required, `[CRED]` is optional, and `HEX...` repeats.
  package let operands: [String]
  package let summary: String
  package let options: [Option]
  package let example: String?
  /// Checks a file that the command names, while the script around it is checked. Each `${…}` is empty.
  package private(set) var lookAhead: (@Sendable (Invocation, Interpreter) throws -> Void)?
  /// Whether the command is there to pass or fail, so that a test report has a case for it.
  private(set) var isTest = false
  private(set) var declarations: [Declaration] = []

  package init(
    _ name: String, _ operands: [String] = [], summary: String, options: [Option] = [], example: String? = nil
  ) {
    self.name = name
    self.operands = operands
    self.summary = summary
    self.options = options
    self.example = example
  }

  package var usage: String { ([name] + operands + options.map { "[\($0.usage)]" }).joined(separator: " ") }

  package func lookingAhead(_ check: @escaping @Sendable (Invocation, Interpreter) throws -> Void)
    -> Signature
  {
    var copy = self
    copy.lookAhead = check
    return copy
  }

  package func declaring(_ declaration: @escaping Declaration) -> Signature {
    var copy = self
    copy.declarations.append(declaration)
    return copy
  }

  package func countingAsTest() -> Signature {
    var copy = self
    copy.isTest = true
    return copy
  }

  /// An error about how the command was written, which ends with its usage.
  package func misuse(_ problem: String) -> SeshellError {
    SeshellError(.invalidInput, "\(problem) Usage: \(usage)")
  }
}

/// A command's arguments, sorted into operands and options.
package struct Invocation {
  package let signature: Signature
  package private(set) var operands: [Argument] = []
  /// By name; a flag's value is empty.
  package private(set) var options: [String: String] = [:]
  /// Every value of the options that repeat, by name.
  package private(set) var repeated: [String: [String]] = [:]

  /// Sorts words that a shell has already split.
  package init(_ words: [String], signature: Signature) throws(SeshellError) {
    try self.init(words.map(Argument.init(typed:))[...], signature: signature, common: [])
  }

  /// `common` are options that every command takes. Errors quote no value, since it may be a secret.
  init(_ arguments: ArraySlice<Argument>, signature: Signature, common: [Signature.Option])
    throws(SeshellError)
  {
    self.signature = signature
    var rest = arguments
    while let argument = rest.popFirst() {
      if argument.text == "--", argument.bare == "--" {
        operands += rest
        break
      }
      guard argument.bare.utf8.starts(with: "--".utf8) else {
        operands.append(argument)
        continue
      }
      let name = String(argument.bare.dropFirst(2).prefix { $0 != "=" })
      guard let option = (signature.options + common).first(where: { $0.name == name }) else {
        throw signature.misuse(
          "`\(signature.name)` has no option --\(name.prefix(20))."
            + (signature.options + common).map(\.name).suggestion(for: name, prefix: "--"))
      }
      var value = argument.assignment?.value.text
      if option.value != nil, value == nil, rest.first?.bare.hasPrefix("--") == false {
        value = rest.popFirst()?.text
      }
      guard (value == nil) == (option.value == nil) else {
        throw signature.misuse("--\(name) takes \(option.value.map { "a value, \($0)" } ?? "no value").")
      }
      let repeats = option.value?.hasSuffix("...") == true
      guard options.updateValue(option.spelling(of: value ?? ""), forKey: name) == nil || repeats else {
        throw signature.misuse("--\(name) is given twice.")
      }
      if repeats { repeated[name, default: []].append(value ?? "") }
    }
    let required = signature.operands.filter { $0.utf8.first != UInt8(ascii: "[") }
    guard operands.count >= required.count else {
      throw signature.misuse("\(required[operands.count]) is missing.")
    }
    guard operands.count <= signature.operands.count || signature.operands.last?.contains("...") == true
    else {
      throw signature.misuse("There are too many arguments; put text with spaces in quotes.")
    }
  }

  package func has(_ flag: String) -> Bool { options[flag] != nil }

  /// The variables in which the command leaves the card's answer.
  var variablesSet: [String] {
    signature.options.contains { $0.name == "save" } ? ["data", "sw", options["save"] ?? "data"] : []
  }

  /// An option's value as a whole number.
  package func number(_ option: String) throws(SeshellError) -> Int? {
    guard let text = options[option] else { return nil }
    guard let number = Int(text), number >= 0 else {
      throw signature.misuse("--\(option) takes a whole number.")
    }
    return number
  }

  /// The variable that `--save` names.
  package func variableToSave() throws(SeshellError) -> String? {
    guard options["save"].map(Script.isName) != false else {
      throw signature.misuse("--save takes a name of letters, digits and underscores.")
    }
    return options["save"]
  }

  /// A required operand's text.
  package subscript(index: Int) -> String { operands[index].text }

  /// The operands from `index` on as one run of hex, so that spaces between bytes need no quotes.
  package func hex(from index: Int = 0) throws(SeshellError) -> Bytes {
    try Bytes(hex: operands.dropFirst(index).map(\.text).joined(separator: " "))
  }

  /// The operands from `index` on as `NAME=VALUE` pairs, each name once.
  package func assignments(from index: Int = 0) throws(SeshellError) -> [(name: String, value: Argument)] {
    var pairs: [(name: String, value: Argument)] = []
    var variables: Set<String> = []
    for operand in operands.dropFirst(index) {
      guard let pair = operand.assignment, Script.isName(Script.variable(for: pair.name)) else {
        throw signature.misuse("Expected NAME=VALUE, with quotes around a value that has spaces.")
      }
      guard variables.insert(Script.variable(for: pair.name)).inserted else {
        throw signature.misuse("\(pair.name) is given twice.")
      }
      pairs.append(pair)
    }
    return pairs
  }
}
