import CardManagement

extension ManagementRemedy: CommandLineRemedy {
  var commandLineAdvice: String {
    switch self {
    case .nameVersionInUse: "Change -keyver here or in `open_sc`."
    }
  }
}
