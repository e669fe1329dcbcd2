import Bundles
import CAPFile
import Credentials
import Cryptography
import FoundationEssentials
import Support
import Synchronization

/// Finds the Debug component for a package on a virtual card, which was sent none.
///
/// Files are matched by their bytecode, so a debug build also serves the release build of the same source.
final class SymbolStore: Sendable {
  /// By `name(of:)`, with `nil` for what was looked for in vain.
  private let known = Mutex<[String: CAPFile?]>([:])

  /// Keeps the file in the home, for later runs too.
  func add(_ file: CAPFile, to home: Home) throws {
    guard try DebugSymbols(file) != nil, let debug = file[.debug] else {
      throw SeshellError(.invalidFile, "It has no Debug component. Convert it with -debug, after javac -g.")
    }
    let name = try Self.name(of: file)
    try Files.makeFolder(home.symbols)
    do {
      try Data(file.loadData + CAPFile.Component.debug.framing(debug))
        .write(to: URL(filePath: "\(home.symbols)/\(name)"), options: .atomic)
    } catch {
      throw SeshellError(
        .storageFailure, "Cannot write to \(home.symbols). Check its permissions and free space.")
    }
    known.withLock { $0[name] = file }
  }

  /// A file with this one's bytecode and a Debug component: one that was added, or else one from the catalog.
  func debugBuild(of file: CAPFile, in home: Home) -> CAPFile? {
    guard let name = try? Self.name(of: file) else { return nil }
    if let found = known.withLock({ $0[name] }) { return found }
    let found =
      (try? CAPFile(path: "\(home.symbols)/\(name)"))
      ?? Catalog(paths: home.catalogFolders).bundles.lazy.flatMap(\.readableLoadFiles).first {
        $0[.debug] != nil && (try? Self.name(of: $0)) == name
      }
    known.withLock { $0[name] = .some(found) }
    return found
  }

  private static func name(of file: CAPFile) throws -> String {
    "\(file.packageAID)-\(try Digest.sha256.hash(file[.method] ?? []).prefix(16).hex).ijc"
  }
}

extension Workspace {
  /// Keeps the symbols of a file that may be on its way to a virtual card. Loading does not depend on that.
  func keepSymbols(of file: CAPFile) {
    let mayBeVirtual = user.settings.reader != nil && ownVirtualCard != nil || !home.virtualCards.isEmpty
    guard file[.debug] != nil, mayBeVirtual else { return }
    do { try user.virtualCards.symbols.add(file, to: home) } catch {
      Output.notice("Call stacks will have no names for \(file.packageAID). \(error)")
    }
  }
}
