import Support

/// An option of a command, with its help, its completion and the way that its text becomes a value.
///
/// A command keeps it in a static property, lists it in its `Signature`, and reads it from an `Invocation`.
package struct Option<Value>: AnyOption {
  package private(set) var syntax: OptionSyntax
  let parse: @Sendable (String) throws(OptionRefusal) -> Value

  init(_ syntax: OptionSyntax, parse: @escaping @Sendable (String) throws(OptionRefusal) -> Value) {
    self.syntax = syntax
    self.parse = parse
  }

  /// An option whose parser has errors of its own. They get the option's name in front.
  package init(
    _ name: String, _ placeholder: String, _ summary: String,
    parse: @escaping @Sendable (String) throws -> Value
  ) {
    self.init(OptionSyntax(name: name, placeholder: placeholder, summary: summary)) {
      text throws(OptionRefusal) in
      do {
        return try parse(text)
      } catch {
        throw .failure(SeshellError(error))
      }
    }
  }

  /// An option whose parser gives `nil` for a wrong value. The error reads "--NAME takes `expected`."
  package init(
    _ name: String, _ placeholder: String, _ summary: String,
    takes expected: @autoclosure @escaping @Sendable () -> String,
    parse: @escaping @Sendable (String) -> Value?
  ) {
    self.init(OptionSyntax(name: name, placeholder: placeholder, summary: summary)) {
      text throws(OptionRefusal) in
      guard let value = parse(text) else { throw .takes(expected()) }
      return value
    }
  }

  /// The same option, which may be given more than once. `Invocation.all` has its values.
  package var repeating: Option {
    var copy = self
    copy.syntax.repeats = true
    return copy
  }

  /// The same option, which refuses an empty text.
  package var nonEmpty: Option {
    Option(syntax) { [parse] text throws(OptionRefusal) in
      guard !text.isEmpty else { throw .takes("a value that is not empty") }
      return try parse(text)
    }
  }

  /// The same option, for several values with commas between them.
  package var commaSeparated: Option<[Value]> {
    Option<[Value]>(syntax) { [parse] text throws(OptionRefusal) in
      var values: [Value] = []
      for part in text.split(separator: ",") {
        values.append(try parse(part.trimmed))
      }
      return values
    }
  }

  /// The same option, with something else to offer for its value.
  package func completing(_ completion: OptionSyntax.Completion) -> Option {
    var copy = self
    copy.syntax.fixedCompletion = completion
    return copy
  }

  /// The same option, which adds to the effects of any command that it is given to.
  package func declaring(_ declaration: @escaping OptionSyntax.Declaration) -> Option {
    var copy = self
    copy.syntax.declaration = declaration
    return copy
  }
}

/// Why a text is no value of an option. Neither case may quote the text, which can be a secret.
enum OptionRefusal: Error {
  /// What the option takes, such as "a whole number".
  case takes(String)
  case failure(SeshellError)
}
