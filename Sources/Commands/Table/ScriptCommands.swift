import Scripting
import Support

struct RunScript: Command {
  static let signature = Signature(
    "run", ["SCRIPT", "[VAR=VALUE...]"], summary: "Check a script, then run it; the first failure stops it",
    options: [.init("check", nil, "Only check it; nothing is sent")], example: "run Examples/main-job.sesh")

  private static let depthLimit = 16

  let path: String
  let variables: FieldArguments
  let onlyChecks: Bool

  init(_ invocation: Invocation) throws {
    (path, onlyChecks) = (invocation[0], invocation.has("check"))
    variables = try FieldArguments(invocation, from: 1)
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    guard interpreter.depth < Self.depthLimit else {
      throw SeshellError(
        .invalidInput,
        "Scripts run other scripts at most \(Self.depthLimit) deep. Check for one that runs itself.")
    }
    let script = try Script(file: path)
    let child = interpreter.child(variables: try variables.read(from: workspace.user).mapValues(Value.text))
    if onlyChecks { try child.check(script) } else { try child.run(script) }
    var report = Report(
      ["script": .text(path)],
      lines: onlyChecks ? ["\(path) has no mistakes that can be found without running it."] : [])
    report.merge(child.result)
    return report
  }
}

struct Help: Command {
  static let signature = Signature(
    "help", ["[COMMAND...]"],
    summary: "List the commands, or explain one; `help functions` lists the script functions",
    example: "help key import")

  let topic: String

  init(_ invocation: Invocation) { topic = invocation.operands.map(\.text).joined(separator: " ") }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let lines =
      switch topic {
      case "": overview
      case "functions": Output.table(interpreter.functions.all.map { [$0.usage, $0.summary] })
      default: try details
      }
    return Report(["help": .text(lines.joined(separator: "\n"))], lines: lines)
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
    return lines + ["", "Options"] + Self.table(Settings.startOptions + Settings.commandOptions)
  }

  private var details: [String] {
    get throws {
      let all = CommandTable.signatures
      var matching = all.filter { $0.name == topic || $0.name.hasPrefix(topic + " ") }
      if matching.isEmpty { matching = all.filter { topic.hasPrefix($0.name + " ") } }
      guard !matching.isEmpty else {
        throw SeshellError(.invalidInput, "There is no such command. `help` lists them.")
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
