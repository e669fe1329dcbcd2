import Support

/// The next steps after a mistake in a script.
package enum ScriptRemedy: Remedy {
  case setVariable(String)
  case listCommands
  case listFunctions

  package var advice: String {
    switch self {
    case .setVariable: "Set it with `let`."
    case .listCommands: "The manual's page on scripts lists the statements."
    case .listFunctions: "The manual's list of functions has them all."
    }
  }
}
