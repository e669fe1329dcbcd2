import Support

/// What to choose differently for a new bundle.
package enum BundleDraftRemedy: Remedy {
  /// A whole message.
  case chooseModule(among: String)
  case chooseOtherFolder
  case supplyImport(package: String)

  package var advice: String {
    switch self {
    case .chooseModule(let applets): "Choose one of the applets: \(applets)."
    case .chooseOtherFolder: "Choose another."
    case .supplyImport: "Add its CAP file or, if your cards have it, name it as preloaded."
    }
  }
}
