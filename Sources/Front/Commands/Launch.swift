import Scripting
import Support
import Workspace

/// The program's arguments, split into settings and what to run.
struct Launch {
  static let usage = "seshell [OPTION...] [-c 'CMD; CMD' | COMMAND ...]"
  /// Those that may stand anywhere among the arguments.
  static var options: [OptionSyntax] { (StartOptions.all + CommandOptions.all).map(\.syntax) }

  let settings: Settings
  let passphraseFile: String?
  /// `nil` opens the shell, or reads commands from a pipe.
  let script: Script?

  init(_ arguments: [String]) throws(SeshellError) {
    let words = try SortedWords(arguments)
    let invocation = try Invocation(
      words.options, signature: Signature("seshell", ["[OPTION...]", "[COMMAND...]"], summary: ""),
      common: StartOptions.all + CommandOptions.all)
    settings = try CommandOptions.settings(StartOptions.settings(from: invocation), changedBy: invocation)
    passphraseFile = try invocation[StartOptions.passphraseFile]
    script = try Self.script(of: words)
  }

  private struct SortedWords {
    /// The program's own, with their values.
    var options: [String] = []
    var command: [String] = []
    /// What follows `-c`.
    var scriptText: String?

    init(_ arguments: [String]) throws(SeshellError) {
      let known = Launch.options
      var rest = arguments[...]
      while let argument = rest.popFirst() {
        if argument == "--" {
          command += [argument] + rest
          break
        } else if let option = known.first(namedBy: argument) {
          options.append(argument)
          if option.takesNextWord(after: argument), let value = rest.popFirst() { options.append(value) }
        } else if argument == "-c", command.isEmpty, scriptText == nil {
          guard let text = rest.popFirst() else {
            throw SeshellError(.invalidInput, "-c needs commands. Usage: \(Launch.usage)")
          }
          scriptText = text
        } else {
          command.append(argument)
        }
      }
    }
  }

  private static func script(of words: SortedWords) throws(SeshellError) -> Script? {
    let command = words.command
    if command == ["--version"] { return Script(arguments: [ShowVersion.signature.name]) }
    let beforeOperands = command.prefix { $0 != "--" }
    if beforeOperands.contains("--help") || beforeOperands.contains("-h") {
      let topic = command.prefix(3).prefix { !$0.hasPrefix("-") }
      return Script(arguments: [Help.signature.name] + topic)
    }
    if let text = words.scriptText {
      guard command.isEmpty else {
        throw SeshellError(.invalidInput, "Give -c or a command, not both. Usage: \(usage)")
      }
      return try Script(String(fileContents: Bytes(text.utf8), name: "The text after -c"))
    }
    guard !command.isEmpty else { return nil }
    return Script(arguments: try commandFirst(command))
  }

  /// Moves a command's own options from before it to after it.
  private static func commandFirst(_ words: [String]) throws(SeshellError) -> [String] {
    guard words[0].hasPrefix("-") else { return words }
    let commandsOptions = CommandTable.signatures.flatMap(\.options)
    var start = 0
    while start < words.count, words[start].hasPrefix("-") {
      guard let option = commandsOptions.first(namedBy: words[start]) else {
        let name = String(words[start].prefix { $0 != "=" })
        let hint = (commandsOptions + options).map { "--" + $0.name }.suggestion(for: name)
        throw SeshellError(.invalidInput, "There is no option \(name.prefix(24)).\(hint) See `seshell help`.")
      }
      start += option.takesNextWord(after: words[start]) ? 2 : 1
    }
    guard start < words.count else {
      throw SeshellError(.invalidInput, "The command is missing. Usage: \(usage)")
    }
    return Array(words[start...] + words[..<start])
  }
}

extension [OptionSyntax] {
  /// The option that `word` is, as in `--name` or `--name=value`.
  func first(namedBy word: String) -> OptionSyntax? {
    let name = word.prefix { $0 != "=" }
    return first { option in name == "--\(option.name)" }
  }
}

extension OptionSyntax {
  /// Whether its value is still to come after `word`, which names it.
  func takesNextWord(after word: String) -> Bool { takesValue && !word.contains("=") }
}
