import Glibc
import Support

/// Keeps a virtual card to one user at a time, as a reader does. The system lets go if the process dies.
///
/// The lock is on a file beside the card's, because closing any descriptor of the card's own file would drop
/// the locks that SQLite holds on it.
final class CardLock {
  private let descriptor: Int32

  init(path: String, name: String, wait: Double) throws {
    try Files.makeFolder(Files.parent(of: path))
    let resolved = realpath(path, nil)
    defer { free(resolved) }
    let lockPath = (resolved.map { String(cString: $0) } ?? path) + ".lock"
    let descriptor = open(lockPath, O_RDWR | O_CREAT | O_CLOEXEC, 0o600)
    guard descriptor >= 0 else {
      throw SeshellError(
        .storageFailure, "Cannot open \(lockPath): \(Files.lastError). Choose a writable folder with --home.")
    }
    self.descriptor = descriptor
    let start = ContinuousClock.now
    while flock(descriptor, LOCK_EX | LOCK_NB) != 0 {
      guard errno == EWOULDBLOCK || errno == EINTR else {
        throw SeshellError(
          .storageFailure, "Cannot lock \(lockPath): \(Files.lastError). Choose a local folder with --home.")
      }
      guard (ContinuousClock.now - start) / .seconds(1) < wait, !Interrupt.isPending else {
        throw SeshellError(
          .resourceUnavailable,
          "Another program is using \(name). Wait for it to end, or stop the `virtual serve` that holds the card."
        )
      }
      usleep(5000)
    }
  }

  deinit { close(descriptor) }
}
