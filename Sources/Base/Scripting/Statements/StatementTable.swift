import Support

/// A command that scripts can use.
package struct Statement {
  package typealias Action = (Interpreter) throws -> Report

  package let signature: Signature
  /// Validates the arguments and returns what to do. It has no effects, so that scripts can be checked with it.
  package let prepare: (Invocation) throws -> Action

  package init(_ signature: Signature, prepare: @escaping (Invocation) throws -> Action) {
    self.signature = signature
    self.prepare = prepare
  }
}

/// The commands that one kind of script may use.
package struct StatementTable {
  package let statements: [Statement]
  /// Options that every command takes.
  package let commonOptions: [OptionSyntax]
  private let byName: [String: Statement]

  package init(_ statements: [Statement], commonOptions: [any AnyOption] = []) {
    self.statements = statements
    self.commonOptions = commonOptions.map(\.syntax)
    byName = Dictionary(statements.map { ($0.signature.name, $0) }) { first, _ in first }
  }

  /// Finds the command that `arguments` start with. A line of hex is `apdu`.
  package func resolve(_ arguments: [Argument]) throws(SeshellError) -> (
    statement: Statement, invocation: Invocation
  ) {
    let words = arguments.prefix(3).prefix { $0.bare == $0.text && !$0.hasExpansion }.map(\.text)
    var candidates = words.indices.reversed().map {
      (name: words[...$0].joined(separator: " "), count: $0 + 1)
    }
    if let start = arguments.first?.bare, Self.looksLikeHex(start) { candidates.append(("apdu", 0)) }
    for (name, count) in candidates {
      guard let statement = byName[name] else { continue }
      return (
        statement,
        try Invocation(arguments.dropFirst(count), signature: statement.signature, common: commonOptions)
      )
    }
    throw unknown(words)
  }

  private static func looksLikeHex(_ word: String) -> Bool {
    (0x30...0x39).contains(word.utf8.first ?? 0)
      || (word.count >= 2 && word.allSatisfy { $0.isHexDigit || $0 == ":" || $0 == "," })
  }

  private func unknown(_ words: [String]) -> SeshellError {
    guard let word = words.first else {
      return SeshellError(
        .invalidInput, "A command cannot come from quotes or a variable. To send bytes, use `apdu ${NAME}`.")
    }
    let names = statements.map(\.signature.name)
    let family = names.filter { $0.hasPrefix(word + " ") }
    if !family.isEmpty {
      let rests = family.map { String($0.dropFirst(word.count + 1)) }
      let hints = [words.dropFirst().prefix(1), words.dropFirst()].map {
        rests.suggestion(for: $0.joined(separator: " "), prefix: word + " ")
      }
      let hint = hints.first { !$0.isEmpty } ?? ""
      return SeshellError(
        .invalidInput, "After `\(word)` comes one of these: \(rests.joined(separator: ", ")).\(hint)")
    }
    // Anything but a plain word may be a secret that was pasted in the wrong place.
    let isPlain = word.count <= 20 && word.allSatisfy { $0.isLetter || $0 == "-" }
    let hint = names.map { String($0.prefix { $0 != " " }) }.suggestion(for: word)
    return SeshellError(
      .invalidInput, "Unknown command\(isPlain ? " `\(word)`" : "").\(hint) `help` lists the commands.")
  }
}
