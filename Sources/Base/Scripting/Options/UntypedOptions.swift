import Support

// Options that are declared by their help alone and read by name, for commands that have no typed ones yet.

extension Signature {
  package typealias Option = OptionSyntax

  package init(
    _ name: String, _ operands: [String] = [], summary: String, options: [OptionSyntax],
    example: String? = nil
  ) {
    self.init(name, operands, summary: summary, options: options as [any AnyOption], example: example)
  }
}

extension OptionSyntax {
  /// With `...` after `value`, the option repeats.
  package init(_ name: String, _ value: String? = nil, _ summary: String) {
    if let value, value.hasSuffix("...") {
      self.init(name: name, placeholder: String(value.dropLast(3)), summary: summary, repeats: true)
    } else {
      self.init(name: name, placeholder: value, summary: summary)
    }
  }

  package var value: String? { valueUsage }

  /// `text` as the choice that it is in any case; else as it is, for the command to judge.
  fileprivate func spelling(of text: String) -> String {
    guard let value, value.contains("|"), value != value.uppercased() else { return text }
    return value.split(separator: "|").map(String.init).first { $0 == text.lowercased() } ?? text
  }
}

extension Invocation {
  /// By name; a flag's value is empty.
  package var options: [String: String] {
    let pairs = givenOptions.map { ($0.syntax.name, $0.syntax.spelling(of: $0.text)) }
    return Dictionary(pairs) { _, last in last }
  }

  /// Every value of the options that repeat, by name.
  package var repeated: [String: [String]] {
    Dictionary(givenOptions.filter(\.syntax.repeats).map { ($0.syntax.name, [$0.text]) }, uniquingKeysWith: +)
  }

  package func has(_ flag: String) -> Bool { options[flag] != nil }

  /// An option's value as a whole number.
  package func number(_ option: String) throws(SeshellError) -> Int? {
    try self[Option.number(option, "N", "")]
  }

  /// The variable that `--save` names.
  package func variableToSave() throws(SeshellError) -> String? {
    try self[Option.variable("save", "")]
  }
}
