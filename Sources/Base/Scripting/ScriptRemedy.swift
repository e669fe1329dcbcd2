import Support

/// The next steps after a mistake in a script.
package enum ScriptRemedy: Remedy {
  case setVariable(String)
  case listCommands
  case listFunctions

  package var advice: String {
    switch self {
    case .setVariable: "Set it with `let`."
    case .listCommands: "docs/bundles.md says which commands a bundle's script has."
    case .listFunctions: "docs/commands.md lists them."
    }
  }
}
