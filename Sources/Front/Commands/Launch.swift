import Scripting
import Support

/// The program's arguments, split into settings and what to run.
struct Launch {
  static let usage = "seshell [OPTION...] [-c 'CMD; CMD' | COMMAND ...]"

  var settings = Settings()
  /// `nil` opens the shell, or reads commands from a pipe.
  let script: Script?

  init(_ arguments: [String]) throws(SeshellError) {
    let known = Settings.startOptions + Settings.commandOptions
    var (global, command, text): ([String], [String], String?) = ([], [], nil)
    var rest = arguments[...]
    while let argument = rest.popFirst() {
      let option = known.first { argument == "--\($0.name)" || argument.hasPrefix("--\($0.name)=") }
      if argument == "--" {
        command += [argument] + rest
        break
      } else if let option {
        global +=
          [argument]
          + (option.value != nil && !argument.contains("=") ? rest.popFirst().map { [$0] } ?? [] : [])
      } else if argument == "-c", command.isEmpty, text == nil {
        guard let commands = rest.popFirst() else {
          throw SeshellError(.invalidInput, "-c needs commands. Usage: \(Self.usage)")
        }
        text = commands
      } else {
        command.append(argument)
      }
    }
    let given = try Invocation(global, signature: Signature("seshell", summary: "", options: known))
    try settings.apply(given.options)
    settings.readers = given.repeated["reader"] ?? settings.readers

    let asked = command.prefix { $0 != "--" }
    if command == ["--version"] {
      script = Script(arguments: ["version"])
    } else if asked.contains("--help") || asked.contains("-h") {
      script = Script(arguments: ["help"] + command.prefix(3).prefix { !$0.hasPrefix("-") })
    } else if let text {
      guard command.isEmpty else {
        throw SeshellError(.invalidInput, "Give -c or a command, not both. Usage: \(Self.usage)")
      }
      script = try Script(fileContents: text)
    } else {
      script = command.isEmpty ? nil : Script(arguments: try Self.commandFirst(command))
    }
  }

  /// Moves a command's own options from before it to after it.
  private static func commandFirst(_ words: [String]) throws(SeshellError) -> [String] {
    guard words.first?.hasPrefix("-") == true else { return words }
    let options = CommandTable.signatures.flatMap(\.options)
    var start = 0
    while start < words.count, words[start].hasPrefix("-") {
      let name = words[start].prefix { $0 != "=" }
      guard let option = options.first(where: { name == "--\($0.name)" }) else {
        throw SeshellError(
          .invalidInput,
          "There is no option \(name.prefix(24)).\((options + Settings.startOptions + Settings.commandOptions).map { "--" + $0.name }.suggestion(for: String(name))) See `seshell help`."
        )
      }
      start += option.value != nil && name == words[start] ? 2 : 1
    }
    guard start < words.count else {
      throw SeshellError(.invalidInput, "The command is missing. Usage: \(usage)")
    }
    return Array(words[start...] + words[..<start])
  }
}

extension Script {
  fileprivate init(fileContents text: String) throws(SeshellError) {
    try self.init(String(fileContents: Bytes(text.utf8), name: "The text after -c"))
  }
}
