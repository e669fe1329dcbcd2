import Support

extension StorageRemedy: CommandLineRemedy {
  var commandLineAdvice: String {
    switch self {
    case .chooseWritableFolder: "Choose a writable folder with --home."
    case .chooseLocalFolder: "Choose a local folder with --home."
    case .chooseLocalWritableFolder: "Choose a local, writable folder with --home."
    case .checkFolder: "Check --home."
    case .checkPlace(let store): "Check --\(store) and --home."
    }
  }
}
