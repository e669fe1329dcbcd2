import Bundles

extension BundleDraftRemedy: CommandLineRemedy {
  var commandLineAdvice: String {
    switch self {
    case .chooseModule(let applets): "--module must name one of the applets: \(applets)."
    case .chooseOtherFolder: "Choose another --out."
    case .supplyImport(let package): "Add its CAP file or, if your cards have it, --on-card \(package)."
    }
  }
}
