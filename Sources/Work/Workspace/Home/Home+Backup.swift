import Database
import Platform
import Support

/// Copying a home to one file while it is in use.
extension Home {
  package struct BackupSummary {
    package var files: Int = 0
    /// What the home's folder holds that is not seshell's.
    package var leftOut: [String] = []
  }

  /// What a backup takes, in order. Work is recorded in the ledger last and needs its keys first, so in this order
  /// all that a copied record speaks of is copied too. A card may be ahead of its record, as after a crash.
  static let backupOrder = [
    "ledger.db", "issuer.db", "wallet.db", "registry.db", "virtual", "hoppers", "catalog", "history",
    "keystore.db",
  ]
  /// How deep folders go in a home, which also ends a loop of links.
  static let depthLimit = 16
  /// Files beside a store that are folded into its copy, or that only a running program needs.
  private static let companionSuffixes = Database.logSuffixes + [Database.newMark, ".lock", ".draft"]

  /// Whether a name in the home's own folder is one that a backup takes. Any `.db` file may be a ledger.
  static func isBackedUp(_ name: String) -> Bool { backupOrder.contains(name) || name.hasSuffix(".db") }

  /// Writes the file whole or not at all, with mode 0600, in place of any that is at `destination`.
  package func backUp(to destination: String) throws -> BackupSummary {
    let present = Files.names(in: path).filter { name in !Self.isCompanion(name) }
    guard present.contains(where: Self.isBackedUp) else {
      throw SeshellError(.invalidInput, "The home \(path) holds nothing to back up.")
        .advising(WorkspaceRemedy.nameHome)
    }
    let otherLedgers = present.filter { name in Self.isBackedUp(name) && !Self.backupOrder.contains(name) }
    var summary = BackupSummary(leftOut: present.filter { name in !Self.isBackedUp(name) })
    let scratch = try ScratchHome(copying: nil)
    defer { scratch.remove() }
    try Files.replace(destination, mode: 0o600) { file in
      var writer = try BackupFile.Writer(to: file)
      for entry in otherLedgers + Self.backupOrder {
        // Each is listed only now, so that it has all that the earlier copies speak of.
        for name in try files(under: entry) {
          try Interrupt.check()
          if try add(name, to: &writer, through: scratch) { summary.files += 1 }
        }
      }
      try writer.finish()
    }
    return summary
  }

  private static func isCompanion(_ name: String) -> Bool {
    companionSuffixes.contains { suffix in
      name.hasSuffix(suffix) && isStore(String(name.dropLast(suffix.count)))
    }
  }

  private static func isStore(_ name: String) -> Bool {
    !name.hasPrefix("catalog/") && !name.hasPrefix("hoppers/")
      && (name.hasSuffix(".db") || name.hasSuffix(".card"))
  }

  /// `entry` if it is a file, and else the files in it, each by its path in the home.
  private func files(under entry: String, depth: Int = 1) throws -> [String] {
    let place = "\(path)/\(entry)"
    guard depth <= Self.depthLimit else {
      throw SeshellError(
        .invalidFile, "\(place) is more than \(Self.depthLimit) folders deep. Look for a link that loops.")
    }
    let names: [String]
    do {
      if try FileSystem.status(of: place).isRegularFile { return Self.isCompanion(entry) ? [] : [entry] }
      names = try FileSystem.names(in: place).filter { name in !name.hasPrefix(".") }.sorted()
    } catch .noSuchFile {
      return []
    } catch {
      throw SeshellError(.storageFailure, "Cannot read \(place): \(error). Check its permissions.")
    }
    return try names.flatMap { name in try files(under: "\(entry)/\(name)", depth: depth + 1) }
  }

  /// False if the file has gone since it was listed.
  private func add(_ name: String, to writer: inout BackupFile.Writer, through scratch: ScratchHome) throws
    -> Bool
  {
    var source = "\(path)/\(name)"
    let copy = scratch.home.path + "/copy"
    defer { try? FileSystem.removeFile(copy) }
    if Self.isStore(name) {
      guard try Database.copy(source, to: copy) else { return false }
      source = copy
    }
    let file: FileDescriptor
    do {
      file = try Files.open(source)
    } catch {
      if Files.exists(source) { throw error }
      return false
    }
    defer { file.close() }
    while true {
      let part = try Files.read(BackupFile.partSize, from: file, name: source)
      try writer.add(part, to: name)
      if part.count < BackupFile.partSize { return true }
      try Interrupt.check()
    }
  }
}
