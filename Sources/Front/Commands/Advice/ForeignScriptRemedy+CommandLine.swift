import ForeignScripts

extension ForeignScriptRemedy: CommandLineRemedy {
  var commandLineAdvice: String {
    switch self {
    case .checkLanguage: "Check --format."
    case .chooseLanguage: "Add --format sesh or --format scriptor."
    case .checkStatement: "Check its spelling, or see `help gp`."
    case .useOwnOperations: "`help gp` has its own commands."
    case .listApplets: "`decode cap` lists them."
    }
  }
}
