import FoundationEssentials
import Scripting
import Support

/// The bundles that can be provisioned, found by configuration UUID.
public struct Catalog: Sendable {
  private typealias Contents = (bundles: [AppletBundle], problems: [SeshellError])

  private let paths: [String]
  private let memo = Memo<Bool, Contents>()

  package var bundles: [AppletBundle] { contents.bundles }
  /// Why each unusable bundle was left out. One broken bundle must not lock users out of the rest.
  package var problems: [SeshellError] { contents.problems }

  /// Reads the manifest of every bundle that is a subfolder of one of `folders`.
  /// Where two bundles have one configuration UUID, the earlier folder wins.
  public init(folders: [URL]) {
    self.init(paths: folders.map(\.path))
    _ = contents
  }

  /// Reads nothing until a bundle is asked for, which most `gp` commands never do.
  package init(paths: [String]) { self.paths = paths }

  /// The catalog with these bundles read and checked for good.
  package func freezing(_ configurations: Set<UUID>, checkedBy runner: BundleRunner) throws -> Catalog {
    let copy = Catalog(paths: paths)
    _ = try copy.memo.value(for: true) {
      (
        try bundles.map {
          configurations.contains($0.manifest.configuration) ? try $0.freezing(checkedBy: runner) : $0
        }, problems
      )
    }
    return copy
  }

  private var contents: Contents {
    memo.value(for: true) {
      var found: Contents = ([], [])
      for folder in paths.flatMap({ path in Files.names(in: path).map { "\(path)/\($0)" } })
      where Files.exists("\(folder)/\(AppletBundle.manifestName)") {
        do {
          let bundle = try AppletBundle(folder: folder)
          guard !found.bundles.contains(where: { $0.manifest.configuration == bundle.manifest.configuration })
          else { continue }
          found.bundles.append(bundle)
        } catch {
          found.problems.append(SeshellError(error))
        }
      }
      return found
    }
  }

  package func find(_ configuration: UUID) -> AppletBundle? {
    bundles.first { $0.manifest.configuration == configuration }
  }

  /// Throws `invalidProductConfigID` if there is none.
  package func bundle(_ configuration: UUID) throws(SeshellError) -> AppletBundle {
    if let bundle = find(configuration) { return bundle }
    throw SeshellError(
      .invalidProductConfigID,
      "No bundle has the configuration \(configuration.text). `catalog` lists them, and `catalog add` adds one."
        + problems.map { " Left out: \($0)" }.joined())
  }

  /// Copies a bundle into the catalog folder `destination`. One with its UUID there is replaced.
  package func add(_ bundle: AppletBundle, to destination: String) throws {
    let stems = bundle.manifest.instances.map(\.stem)
    for other in bundles.map(\.manifest) where other.configuration != bundle.manifest.configuration {
      // `list` tells credentials apart by their AIDs alone.
      guard let shared = other.instances.first(where: { stems.contains($0.stem) }) else { continue }
      throw SeshellError(
        .invalidFile,
        "The bundle \(other.name) already uses the instance AID \(shared.stem.hex). Choose another.")
    }
    // Hidden names keep a half-made copy out of the catalog.
    let target = "\(destination)/\(bundle.manifest.configuration.text)"
    let fresh = "\(destination)/.new-\(UUID().text)"
    let old = "\(destination)/.old-\(UUID().text)"
    let manager = FileManager.default
    try Files.makeFolder(fresh)
    defer { for leftover in [fresh, old] { try? manager.removeItem(atPath: leftover) } }
    do {
      for name in try bundle.fileNames() {
        try Files.makeFolder(Files.parent(of: "\(fresh)/\(name)"))
        let contents = try Files.read("\(bundle.folder)/\(name)", limit: Script.sizeLimit)
        try Data(contents).write(to: URL(filePath: "\(fresh)/\(name)"))
      }
      if Files.exists(target) { try manager.moveItem(atPath: target, toPath: old) }
      try manager.moveItem(atPath: fresh, toPath: target)
    } catch {
      try? manager.moveItem(atPath: old, toPath: target)
      throw SeshellError(
        .storageFailure, "Cannot copy the bundle to \(target): \(error). Check space and permissions.")
    }
  }
}
