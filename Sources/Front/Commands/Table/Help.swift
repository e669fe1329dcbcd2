import Scripting
import Support

struct Help: Command {
  static let signature = Signature(
    "help", ["[COMMAND...]"],
    summary: "List the commands, or explain one; `help functions` lists the script functions",
    options: [.init("format", "markdown|man", "Print the whole reference as a document")],
    example: "help key import")

  let topic: String
  let manual: Manual?

  init(_ invocation: Invocation) throws {
    topic = invocation.operands.map(\.text).joined(separator: " ")
    manual = try invocation.choice("format", Manual.init)
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    if let lines = manual?.lines(functions: interpreter.functions.all) { return Self.report(lines) }
    let lines =
      switch topic {
      case "": overview
      case "functions": Output.table(interpreter.functions.all.map { [$0.usage, $0.summary] })
      default: try details
      }
    return Self.report(lines)
  }

  private static func report(_ lines: [String]) -> Report {
    Report(["help": .text(lines.joined(separator: "\n"))], lines: lines)
  }

  private var overview: [String] {
    var lines = [
      "Usage: \(Launch.usage)", "With no command, seshell opens a shell or reads commands from a pipe.",
    ]
    for (title, statements) in CommandTable.reference.groups {
      let rows = statements.map(\.signature).map {
        ["", ([$0.name] + $0.operands).joined(separator: " "), $0.summary]
      }
      lines += ["", title] + Output.table(rows)
    }
    lines += ["", "Scripts also have let, expect, if, for and include; see docs/scripts.md."]
    return lines + ["", "Options"] + Self.table(Settings.startOptions + Settings.commandOptions)
  }

  private var details: [String] {
    get throws {
      let all = CommandTable.signatures
      var matching = all.filter { $0.name == topic || $0.name.hasPrefix(topic + " ") }
      if matching.isEmpty { matching = all.filter { topic.hasPrefix($0.name + " ") } }
      guard !matching.isEmpty else {
        throw SeshellError(
          .invalidInput,
          "There is no such command.\(all.map(\.name).suggestion(for: topic)) `help` lists them.")
      }
      let sections = matching.map {
        [$0.usage, "  \($0.summary)."] + Self.table($0.options)
          + ($0.example.map { ["  Example: \($0)"] } ?? [])
      }
      return Array(sections.joined(separator: [""]))
    }
  }

  private static func table(_ options: [Signature.Option]) -> [String] {
    Output.table(options.map { ["", $0.usage, $0.summary] })
  }
}
