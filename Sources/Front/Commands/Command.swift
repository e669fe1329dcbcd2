import Credentials
import Keystore
import Scripting
import Workspace

/// One command: how it is written, its validated arguments, and what it does.
protocol Command {
  static var signature: Signature { get }
  /// Validates the arguments, with no effects.
  init(_ invocation: Invocation) throws
  func run(in context: Context) throws -> Report
}

/// A command that takes no arguments.
protocol PlainCommand: Command {
  init()
}

extension PlainCommand {
  init(_ invocation: Invocation) { self.init() }
}

/// What a running command works with.
struct Context {
  let workspace: Workspace
  /// The script, or the prompt, that gave the command.
  let interpreter: Interpreter
  let input: Input
  /// For what must be said before the result, or beside it.
  let output: Output

  var user: User { workspace.user }
  var settings: Settings { workspace.settings }
  var keystore: Keystore { workspace.keystore }

  /// The credential that an argument names. A start of its name is enough only at the prompt.
  func credential(_ name: String, in core: SessionCore) throws -> Credential {
    try core.credentials.find(named: name, acceptingPrefix: interpreter.isAtPrompt)
  }
}
