import FoundationEssentials
import Support

/// Where a user's files are. Nothing is created until something is written.
struct Home: Sendable {
  static let defaultVirtualCard = "default"
  private static let cardSuffix = ".card"

  let path: String

  init(_ chosen: String?) throws(SeshellError) {
    let data =
      Settings.environment("XDG_DATA_HOME") ?? Settings.environment("HOME").map { $0 + "/.local/share" }
    guard let path = chosen ?? data.map({ $0 + "/seshell" }) else {
      throw SeshellError(.invalidInput, "HOME is not set. Name a folder with --home or SESHELL_HOME.")
    }
    self.path = path
  }

  var keystore: String { path + "/keystore.db" }
  var registry: String { path + "/registry.db" }
  var ledger: String { path + "/ledger.db" }
  var history: String { path + "/history" }
  var addedBundles: String { path + "/catalog" }

  /// The user's bundles, then those that come with the program.
  var catalogFolders: [String] { [addedBundles] + Self.shippedBundles }

  var virtualCards: [String] { cards(in: "virtual") }
  var snapshots: [String] { cards(in: "virtual/snapshots") }
  /// CAP files with a Debug component, for the virtual cards' call stacks.
  var symbols: String { path + "/virtual/symbols" }

  func virtualCard(_ name: String) throws(SeshellError) -> String {
    try card(name, in: "virtual", called: "virtual card")
  }

  func snapshot(_ name: String) throws(SeshellError) -> String {
    try card(name, in: "virtual/snapshots", called: "snapshot")
  }

  private func cards(in folder: String) -> [String] {
    Files.names(in: "\(path)/\(folder)").filter { $0.hasSuffix(Self.cardSuffix) }.map {
      String($0.dropLast(Self.cardSuffix.count))
    }
  }

  private func card(_ name: String, in folder: String, called kind: String) throws(SeshellError) -> String {
    guard (1...64).contains(name.count), name.first != ".",
      name.allSatisfy({ $0.isASCII && ($0.isLetter || $0.isNumber || "-_.".contains($0)) })
    else {
      throw SeshellError(
        .invalidInput, "A \(kind)'s name is 1 to 64 letters, digits, dots, dashes or underscores.")
    }
    return "\(path)/\(folder)/\(name)\(Self.cardSuffix)"
  }

  /// `share/seshell/Applets` beside the program's `bin`, or `Applets` in the checkout that it was built in.
  private static var shippedBundles: [String] {
    guard let program = try? FileManager.default.destinationOfSymbolicLink(atPath: "/proc/self/exe") else {
      return []
    }
    let installed = Files.parent(of: Files.parent(of: program)) + "/share/seshell/Applets"
    guard !Files.exists(installed) else { return [installed] }
    let folders = sequence(first: Files.parent(of: program), next: Files.parent(of:)).prefix(4)
    return [folders.first { Files.exists($0 + "/Package.swift") }.map { $0 + "/Applets" } ?? installed]
  }
}
