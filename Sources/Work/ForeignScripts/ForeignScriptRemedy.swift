import Support

/// What mends a failure of another tool's script.
package enum ForeignScriptRemedy: Remedy {
  case checkLanguage
  case chooseLanguage
  case checkStatement
  case useOwnOperations
  case listApplets

  package var advice: String {
    switch self {
    case .checkLanguage: "Check that the script is GPShell's."
    case .chooseLanguage: "Say which language it is in."
    case .checkStatement: "Check its spelling."
    case .useOwnOperations: "seshell's own operations may do it."
    case .listApplets: "Check it against those that the file declares."
    }
  }
}
