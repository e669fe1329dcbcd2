import Database
import FoundationEssentials
import Platform
import Support

/// Making a home from a backup.
extension Home {
  /// Returns the number of files. A home that has stores already is refused, since an older ledger would forget
  /// what has been issued and revoked. Nothing is put in place until the whole backup has been checked.
  package func restore(from backup: String) throws -> Int {
    let file = try Files.open(backup)
    defer { file.close() }
    var reader = try BackupFile.Reader(from: file, path: backup)
    // Starting the shell is enough to make a history, which is then the newer one.
    let inTheWay = Files.names(in: path).filter { name in
      Self.isBackedUp(name) && "\(path)/\(name)" != history
    }
    guard inTheWay.isEmpty else {
      throw SeshellError(.conditionsNotSatisfied, "The home \(path) holds \(inTheWay.abridged) already.")
        .advising(WorkspaceRemedy.restoreElsewhere)
    }
    let isNew = !Files.exists(path)
    try Files.makeFolder(path)
    do {
      let draft = try FileSystem.createUniqueFolder(prefix: path + "/.restoring-")
      defer { try? FileManager.default.removeItem(atPath: draft) }
      let count = try Self.unpack(&reader, into: draft)
      try moveContents(of: draft)
      return count
    } catch {
      if isNew { try? FileSystem.removeEmptyFolder(path) }
      guard let cause = error as? SystemError else { throw error }
      throw SeshellError(
        .storageFailure, "Cannot write in \(path): \(cause). Check permissions and free space.")
    }
  }

  private static func unpack(_ reader: inout BackupFile.Reader, into folder: String) throws -> Int {
    var count = 0
    var part = try reader.next()
    while let name = part?.name {
      guard isPathInHome(name) else { throw reader.damaged("it names a file that no home has") }
      let target = "\(folder)/\(name)"
      guard !Files.exists(target) else { throw reader.damaged("it has a file twice") }
      try Files.makeFolder(Files.parent(of: target))
      try Files.replace(target, mode: 0o600) { file in
        while let contents = part?.contents, part?.name == name {
          try Interrupt.check()
          try Files.write(contents, to: file)
          part = try reader.next()
        }
      }
      count += 1
    }
    return count
  }

  private static func isPathInHome(_ name: String) -> Bool {
    let steps = name.utf8.split(separator: UInt8(ascii: "/"), omittingEmptySubsequences: false)
    let arePlain = steps.allSatisfy { step in
      !step.isEmpty && step.first != UInt8(ascii: ".") && !step.contains(0)
    }
    return arePlain && steps.count <= depthLimit && isBackedUp(String(decoding: steps[0], as: UTF8.self))
  }

  private func moveContents(of draft: String) throws {
    for name in Files.names(in: draft) where !Files.exists("\(path)/\(name)") {
      // A log that was left behind by itself would be replayed into the restored store.
      for suffix in Database.logSuffixes { try? FileSystem.removeFile("\(path)/\(name)\(suffix)") }
      try FileSystem.rename("\(draft)/\(name)", to: "\(path)/\(name)")
    }
    try? FileSystem.flush(path)
  }
}
