import Scripting

extension ScriptRemedy: CommandLineRemedy {
  var commandLineAdvice: String {
    switch self {
    case .setVariable(let name): "Set it with `let`, or pass \(name)=VALUE."
    case .listCommands: "`help` lists the commands."
    case .listFunctions: "`help functions` lists them."
    }
  }
}
