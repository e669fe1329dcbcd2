import Glibc
import Scripting
import Support

struct RunScript: Command {
  static let signature = Signature(
    "run", ["SCRIPT", "[VAR=VALUE...]"], summary: "Check a script, then run it; the first failure stops it",
    options: [
      .init("check", nil, "Only check it; nothing is sent"),
      .init("format", "sesh|scriptor|gpshell", "The script's language; by default it is detected"),
      .init(
        "junit", "FILE", "Write each expectation to this file as a JUnit test case; a run with none fails"),
    ], example: "run Examples/main-job.sesh"
  ).declaring { effects, _ in
    effects.runsScript = true
    effects.placeInBatch = .nowhere(advice: "Use `include`.")
  }.lookingAhead {
    try RunScript.lookAhead($0, by: $1)
  }

  let path: String
  let variables: FieldArguments
  let onlyChecks: Bool
  let format: ScriptFormat?
  let reportPath: String?

  init(_ invocation: Invocation) throws {
    path = invocation[0]
    onlyChecks = invocation.has("check")
    reportPath = invocation.options["junit"]
    variables = try FieldArguments(invocation, from: 1)
    format = try invocation.choice("format", ScriptFormat.init)
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    guard let reportPath else { return try run(in: workspace, by: interpreter, recording: nil) }
    let descriptor = try openReport(reportPath)
    defer { close(descriptor) }
    var junit = JUnitReport(script: path, wording: \.forCommandLine)
    let outcome = Result {
      let report = try run(in: workspace, by: interpreter) { junit.add($0) }
      if onlyChecks { junit.addPassedCheck() }
      guard !junit.isEmpty else {
        throw SeshellError(
          .expectationFailed,
          "\(path) ran, but reached no test. Add an `expect` or an --expect, or leave out --junit.")
      }
      return report
    }
    if case .failure(let error) = outcome { junit.add(stop: SeshellError(error)) }
    let problem = Files.write(Bytes(junit.xml.utf8), toDescriptor: descriptor) ? nil : Files.lastError
    let report = try outcome.get()
    if let problem {
      throw SeshellError(
        .outputFailed, "The script succeeded, but \(reportPath) cannot be written: \(problem).")
    }
    return report
  }

  private func run(in workspace: Workspace, by interpreter: Interpreter, recording: ((Expectation) -> Void)?)
    throws -> Report
  {
    guard interpreter.depth < Interpreter.depthLimit else {
      throw SeshellError(
        .invalidInput,
        "Scripts run other scripts at most \(Interpreter.depthLimit) deep. Check for one that runs itself.")
    }
    let contents = try Files.read(path, limit: Script.sizeLimit)
    let source = try String(foreignContents: contents, name: path)
    let values = try variables.read(from: workspace.user)
    let child = interpreter.child(variables: values.mapValues(Value.text))
    if let recording {
      child.onExpectation = {
        recording($0)
        interpreter.onExpectation?($0)
      }
    }
    let format =
      try format ?? ScriptFormat(detectedIn: source, path: path) { try workspace.formatOfPlainHex(path) }
    switch format {
    case .sesh:
      // Text in our own scripts reaches cards, so its encoding is never guessed.
      let script = try Script(String(fileContents: contents, name: path), path: path)
      if onlyChecks { try child.check(script) } else { try child.run(script) }
    case .scriptor:
      let script = try ScriptorScript(source, path: path)
      if let warning = script.warning { Output.notice(warning) }
      if !onlyChecks { try script.run(in: workspace, by: child) }
    case .gpshell:
      let script = try GPShellScript(source, path: path, variables: values)
      if !onlyChecks { try GPShellRun.run(script, in: workspace, by: child) }
    }
    var report = Report(
      ["script": .text(path), "format": .text(format.rawValue)],
      lines: onlyChecks ? ["\(path) has no mistakes that can be found without running it."] : [])
    report.merge(child.result)
    return report
  }

  /// Opened first, so that a bad path is found before the card is touched and no stale report outlives a crash.
  private func openReport(_ reportPath: String) throws -> Int32 {
    var status = stat()
    if stat(reportPath, &status) == 0, status.st_mode & S_IFMT == S_IFREG, status.st_size > 0 {
      let old = try Files.read(reportPath, limit: .max).prefix(200)
      guard old.starts(with: "<?xml".utf8), old.contains("<testsuite".utf8) else {
        throw Self.signature.misuse("--junit would overwrite \(reportPath), which is not an earlier report.")
      }
    }
    let descriptor = open(reportPath, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0o666)
    guard descriptor >= 0 else {
      throw SeshellError(.invalidFile, "Cannot write \(reportPath): \(Files.lastError). Check --junit.")
    }
    return descriptor
  }

  /// Checks the script that a `run` inside another one names, as far as no variable is needed for that.
  private static func lookAhead(_ invocation: Invocation, by interpreter: Interpreter) throws {
    guard invocation.operands[0].isLiteral, invocation.options["format"] != "" else { return }
    let command = try RunScript(invocation)
    let pairs = try invocation.assignments(from: 1)
    let path = command.path
    // A pipe can be read only once.
    var status = stat()
    guard stat(path, &status) != 0 || status.st_mode & S_IFMT == S_IFREG else { return }
    try interpreter.lookAhead(at: path, names: pairs.map(\.name)) {
      let source = try String(foreignTextFile: path, limit: Script.sizeLimit)
      switch command.format ?? ScriptFormat(detectedIn: source, path: path, plainHex: { .scriptor }) {
      case .sesh: return try Script(source, path: path)
      case .scriptor: _ = try ScriptorScript(source, path: path)
      case .gpshell:
        guard pairs.allSatisfy({ $0.value.isLiteral && $0.value.fileReference == nil }) else { break }
        let values = Dictionary(pairs.map { ($0.name, $0.value.literal) }) { first, _ in first }
        _ = try GPShellScript(source, path: path, variables: values)
      }
      return nil
    }
  }
}
