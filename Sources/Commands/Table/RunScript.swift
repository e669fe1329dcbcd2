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
