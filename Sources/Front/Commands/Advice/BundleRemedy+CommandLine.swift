import Bundles

extension BundleRemedy: CommandLineRemedy {
  var commandLineAdvice: String {
    switch self {
    case .addToCatalog: "`catalog` lists them, and `catalog add` adds one."
    }
  }
}
