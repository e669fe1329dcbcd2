import Glibc
import Support

extension VirtualCard {
  /// Removes a card's files, even damaged ones. Throws `resourceUnavailable` while the card is open anywhere.
  package static func delete(path: String, name: String) throws {
    let lock = try CardLock(path: path, name: name, wait: 0)
    defer { withExtendedLifetime(lock) {} }
    // The log goes first: left behind, it would be replayed into the next card of this name.
    for file in [path + "-wal", path + "-shm", path] where unlink(file) != 0 && errno != ENOENT {
      throw SeshellError(.storageFailure, "Cannot delete \(file): \(Files.lastError). Check its permissions.")
    }
  }
}
