import Glibc

/// A shared lock on one byte of a file. It ends with the object or the process, however that dies.
///
/// These are open file description locks, so two in one process see each other as two processes would.
package final class ByteLock: Sendable {
  // F_OFD_GETLK and F_OFD_SETLK, which Glibc shows only with _GNU_SOURCE.
  private static let get: Int32 = 36
  private static let set: Int32 = 37

  private let path: String
  private let byte: Int
  private let descriptor: Int32

  package init(path: String, byte: Int) throws(SeshellError) {
    self.path = path
    self.byte = byte
    try Files.makeFolder(Files.parent(of: path))
    descriptor = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0o600)
    var range = Self.range(byte, F_RDLCK)
    guard descriptor >= 0, fcntl(descriptor, Self.set, &range) == 0 else { throw Self.failure(path) }
  }

  deinit { if descriptor >= 0 { close(descriptor) } }

  package static func isHeld(path: String, byte: Int) throws(SeshellError) -> Bool {
    let descriptor = open(path, O_RDONLY | O_CLOEXEC)
    if descriptor < 0, errno == ENOENT { return false }
    defer { if descriptor >= 0 { close(descriptor) } }
    return try isHeld(beyond: descriptor, path: path, byte: byte)
  }

  /// Whether anyone else has locked the same byte.
  package func isShared() throws(SeshellError) -> Bool {
    try Self.isHeld(beyond: descriptor, path: path, byte: byte)
  }

  private static func isHeld(beyond descriptor: Int32, path: String, byte: Int) throws(SeshellError) -> Bool {
    var range = range(byte, F_WRLCK)
    guard descriptor >= 0, fcntl(descriptor, get, &range) == 0 else { throw failure(path) }
    return range.l_type != F_UNLCK
  }

  private static func range(_ byte: Int, _ type: Int32) -> flock {
    flock(l_type: Int16(type), l_whence: Int16(SEEK_SET), l_start: byte, l_len: 1, l_pid: 0)
  }

  private static func failure(_ path: String) -> SeshellError {
    SeshellError(
      .storageFailure, "Cannot lock \(path): \(Files.lastError). Choose a local, writable folder with --home."
    )
  }
}
