import Scripting
import Support

struct ShowVersion: PlainCommand {
  static let number = "0.1.0"
  static let signature = Signature(
    "version", summary: "Show the program's version; `--version` does the same")

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    Report(["version": .text(Self.number)], lines: ["seshell \(Self.number)"])
  }
}

/// What the completion scripts in Packaging/ call, so that they never fall behind the table.
struct CompleteWords: Command {
  static let signature = Signature(
    "complete", ["WORD..."], summary: "For bash and zsh: list what the last word may become, or `:files`",
    example: "complete -- gp li")

  let words: [String]

  init(_ invocation: Invocation) { words = invocation.operands.map(\.text) }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let found = workspace.completions(
      after: words.dropLast(), startingWith: words.last ?? "", inArguments: true)
    return Report(
      ["completions": found.map { .array($0.map(JSON.text)) } ?? .null], lines: found ?? [":files"])
  }
}
