import Platform
import Support

/// Finds and parses the files that one script includes.
final class Includes {
  private static let depthLimit = 16
  /// Files that each include the next one twice would otherwise multiply without end.
  private static let countLimit = 10_000

  private let bundle: String?
  /// The files that are being parsed, outermost first.
  private var open: [(name: String, identity: String?)] = []
  private var count = 0
  private var size = 0
  /// In the order of their first inclusion.
  private(set) var files: [String] = []
  private var knownFiles: Set<String> = []

  /// With no `name`, includes are relative to the working folder.
  init(startingAt name: String? = nil, inBundle bundle: String? = nil) {
    self.bundle = bundle
    let identity = name.flatMap { name in FileSystem.resolvedPath(of: path(of: name)) }
    open = [(name ?? "", identity)]
  }

  func script(_ written: String) throws(SeshellError) -> Script {
    let name = try resolve(written)
    let identity = FileSystem.resolvedPath(of: path(of: name))
    if let bundle, let identity {
      let bundleFolder = FileSystem.resolvedPath(of: bundle) ?? bundle
      guard identity.hasPrefix(bundleFolder + "/") else { throw Self.leavesBundle(written) }
    }
    if let identity, open.contains(where: { $0.identity == identity }) {
      throw SeshellError(.invalidInput, "\(name) includes itself. Remove one `include` of the cycle.")
    }
    guard open.count <= Self.depthLimit else {
      throw SeshellError(
        .invalidInput, "Includes nest at most \(Self.depthLimit) deep. Include the files side by side.")
    }
    let source = try String(textFile: path(of: name), limit: Script.sizeLimit)
    count += 1
    size += source.utf8.count
    guard count <= Self.countLimit, size <= Script.sizeLimit else {
      throw SeshellError(
        .invalidInput,
        "A script includes at most \(Self.countLimit) files, of 16 MiB in all. Repeat with `for`.")
    }
    if knownFiles.insert(name).inserted { files.append(name) }
    open.append((name, identity))
    defer { open.removeLast() }
    return try Script(source, name: name, includes: self)
  }

  private func resolve(_ written: String) throws(SeshellError) -> String {
    let folder = Files.parent(of: open.last?.name ?? "")
    let joined = written.hasPrefix("/") || folder == "." ? written : "\(folder)/\(written)"
    guard bundle != nil else { return joined }
    guard !joined.hasPrefix("/") else { throw Self.leavesBundle(written) }
    // Without dots, the name means the same in the catalog's copy, which has no links.
    var parts: [Substring] = []
    for part in joined.split(separator: "/") where part != "." {
      if part != ".." {
        parts.append(part)
      } else if parts.popLast() == nil {
        throw Self.leavesBundle(written)
      }
    }
    return parts.joined(separator: "/")
  }

  private func path(of name: String) -> String {
    guard let bundle else { return name }
    return "\(bundle)/\(name)"
  }

  private static func leavesBundle(_ name: String) -> SeshellError {
    SeshellError(
      .invalidFile, "\(name) is outside the bundle's folder. Copy it in, and name it by a relative path.")
  }
}
