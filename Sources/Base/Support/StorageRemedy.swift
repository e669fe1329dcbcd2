/// What to do about the folder that holds the keystore, the registry and the virtual cards.
package enum StorageRemedy: Remedy {
  case chooseWritableFolder
  /// Network file systems may have no locks.
  case chooseLocalFolder
  case chooseLocalWritableFolder
  case checkFolder
  /// For a store that may have been named by itself, such as the "ledger".
  case checkPlace(ofStore: String)

  package var advice: String {
    switch self {
    case .chooseWritableFolder: "Choose a writable folder."
    case .chooseLocalFolder: "Choose a local folder."
    case .chooseLocalWritableFolder: "Choose a local, writable folder."
    case .checkFolder, .checkPlace: "Check the path."
    }
  }
}
