import Bundles
import CAPFile
import Cryptography
import FoundationEssentials
import JavaCardVM
import Support
import Synchronization

/// Finds the Debug component for a package on a virtual card, which was sent none.
///
/// Files are matched by their bytecode, so a debug build also serves the release build of the same source.
package final class SymbolStore: Sendable {
  private let home: Home
  /// By `name(of:)`, with `nil` for what was looked for in vain.
  private let known = Mutex<[String: CAPFile?]>([:])

  init(home: Home) {
    self.home = home
  }

  /// Keeps the file in the home, for later runs too.
  package func add(_ file: CAPFile) throws {
    guard try DebugSymbols(file) != nil, let debug = file[.debug] else {
      throw SeshellError(.invalidFile, "It has no Debug component. Convert it with -debug, after javac -g.")
    }
    let name = try Self.name(of: file)
    let contents = Data(file.loadData + CAPFile.Component.debug.framing(debug))
    try Files.makeFolder(home.symbols)
    do {
      try contents.write(to: URL(filePath: "\(home.symbols)/\(name)"), options: .atomic)
    } catch {
      throw SeshellError(
        .storageFailure, "Cannot write to \(home.symbols). Check its permissions and free space.")
    }
    known.withLock { known in known[name] = file }
  }

  /// A file with this one's bytecode and a Debug component: one that was added, or else one from the catalog.
  func debugBuild(of file: CAPFile) -> CAPFile? {
    guard let name = try? Self.name(of: file) else { return nil }
    if let earlierResult = known.withLock({ known in known[name] }) { return earlierResult }
    let added = try? CAPFile(path: "\(home.symbols)/\(name)")
    let found = added ?? debugBuildInCatalog(named: name)
    known.withLock { known in known[name] = .some(found) }
    return found
  }

  private func debugBuildInCatalog(named name: String) -> CAPFile? {
    let files = Catalog(paths: home.catalogFolders).bundles.lazy.flatMap(\.readableLoadFiles)
    return files.first { file in file[.debug] != nil && (try? Self.name(of: file)) == name }
  }

  private static func name(of file: CAPFile) throws -> String {
    let hashOfBytecode = try Digest.sha256.hash(file[.method] ?? []).prefix(16)
    return "\(file.packageAID)-\(hashOfBytecode.hex).ijc"
  }
}
