import Credentials
import Cryptography
import Glibc
import Keystore
import Scripting
import Support

/// One run of seshell: it takes commands from the arguments, a pipe or a prompt, and shows their results.
package final class Program {
  let workspace: Workspace
  private(set) lazy var interpreter = makeInterpreter()
  /// Whether the command that has just ended had `--json` of its own.
  private var lastAskedForJSON = false
  /// Set when the run was cancelled, or nobody reads its results any more.
  private var mustStop = false
  private var watcher = CardWatcher()

  /// Runs the program and returns its exit code. `shell` is given control when a person is at a terminal.
  package static func main(arguments: [String], shell: (Program) -> Void) -> Int32 {
    signal(SIGPIPE, SIG_IGN)
    // Otherwise the next file to be opened would take the place of a closed one, and get what was meant for it.
    for descriptor in STDIN_FILENO...STDERR_FILENO where fcntl(descriptor, F_GETFD) < 0 {
      _ = open("/dev/null", O_RDONLY)
    }
    Randomness.prepare()
    do {
      let launch = try Launch(arguments)
      Keystore.limitTokenWaits(to: launch.settings.timeout)
      let source: User.Source =
        launch.script != nil ? .arguments : isatty(STDIN_FILENO) == 1 ? .prompt : .pipe
      let program = Program(workspace: try Workspace(user: User(settings: launch.settings, source: source)))
      var code: Int32 = 0
      if let script = launch.script {
        code = program.attempt { try program.interpreter.run(script) }
      } else if source == .pipe {
        code = program.readPipe()
      } else {
        try program.prepareForPrompt()
        shell(program)
      }
      let closing = program.attempt { try program.workspace.close(hasFailed: code != 0) }
      return code != 0 ? code : closing
    } catch {
      Output.show(SeshellError(error), asJSON: arguments.contains("--json"))
      return SeshellError(error).exitCode
    }
  }

  private init(workspace: Workspace) { self.workspace = workspace }

  /// Whether `exit` was run.
  package var hasExited: Bool { interpreter.hasExited }

  package var historyPath: String { workspace.home.history }

  /// The state, as the prompt shows it.
  package var prompt: String {
    let mode = try? workspace.withSession { core -> String? in
      switch core.state {
      case .wired(let credential): "wired \(credential.name)"
      case .cardEmulation(let credential): "emulating \(credential.name)"
      case .management, .invalid: core.isRaw ? "raw" : nil
      }
    }
    let text = "\(mode ?? (try? workspace.reader().name) ?? "seshell")>".printable
    return (mode == nil ? Style.bold : mode == "raw" ? .red : .green).applied(
      to: text, on: STDERR_FILENO, inPrompt: true) + " "
  }

  /// What the waiting prompt should announce, if anything. It is asked a few times a second.
  package func news() -> String? { watcher.look(at: workspace).map { "note: \($0)".printable } }

  /// Runs what was typed at the prompt, shows the result, and says whether it succeeded.
  package func run(line: String) -> Bool {
    attempt { try interpreter.run(Script(PastedHex.joined(line))) } == 0
  }

  package func notice(_ text: String) { Output.notice(text) }

  private func prepareForPrompt() throws {
    interpreter.isAtPrompt = true
    do {
      _ = try workspace.reader()
    } catch let error as SeshellError
      where error.code.category == .transport && workspace.user.settings.reader == nil
    {
      workspace.user.settings.readers = ["virtual"]
      Output.notice("\(error.message.prefix { $0 != "." }), so this shell works on the virtual element.")
    }
  }

  /// Answers each line as it arrives. A program that reads JSON sees each failure and decides for itself;
  /// otherwise the first one stops the run, as in a script.
  private func readPipe() -> Int32 {
    var lines = LineReader(descriptor: STDIN_FILENO)
    var firstFailure: Int32 = 0
    var failedSource = ""
    while !hasExited, !lines.isAtEnd {
      var source = ""
      let code = attempt {
        try skipBlocks(leftOpenBy: failedSource, in: &lines)
        let start = lines.count + 1
        guard let first = try lines.next() else { return }
        source = try Script.completing(first) { try lines.next(continuing: true) }
        try interpreter.run(Script(source, name: "stdin", firstLine: start))
      }
      failedSource = code == 0 ? "" : source
      if firstFailure == 0 { firstFailure = code }
      if code != 0, !workspace.user.settings.printsJSON || mustStop { break }
    }
    return firstFailure
  }

  /// The rest of a block must not run without its condition. The error was the answer to all of it.
  private func skipBlocks(leftOpenBy source: String, in lines: inout LineReader) throws {
    var blocks = OpenBlocks(in: source)
    if !blocks.isEmpty { Output.notice("The rest of the block is skipped, up to its closing }.") }
    while !blocks.isEmpty, let line = try lines.next(continuing: true) { blocks.read(line) }
  }

  /// Shows the error that `body` throws, and returns the exit code.
  private func attempt(_ body: () throws -> Void) -> Int32 {
    do {
      try Interrupt.catching(body)
      try Output.flush()
      return 0
    } catch {
      let asJSON = takeJSONChoice()
      let failure = workspace.user.virtualCards.explain(SeshellError(error), withStack: asJSON)
      mustStop =
        !Output.show(failure, asJSON: asJSON)
        || [.outputFailed, .cancelled, .abandoned].contains(failure.code)
      return failure.exitCode
    }
  }

  private func takeJSONChoice() -> Bool {
    defer { lastAskedForJSON = false }
    return lastAskedForJSON || workspace.user.settings.printsJSON
  }

  private func makeInterpreter() -> Interpreter {
    Interpreter(
      table: CommandTable.statements(for: workspace) { [unowned self] in
        lastAskedForJSON = lastAskedForJSON || $0.printsJSON
      }, functions: workspace.functions,
      onReport: { [unowned self] report in
        let explained = workspace.user.virtualCards.explain(report, atPrompt: interpreter.isAtPrompt)
        try Output.show(explained, asJSON: takeJSONChoice())
      })
  }
}
