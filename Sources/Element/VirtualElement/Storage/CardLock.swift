import Glibc
import Support

/// Keeps a virtual card to one user at a time, as a reader does. The system lets go if the process dies.
///
/// The lock is on a file beside the card's, because closing any descriptor of the card's own file would drop
/// the locks that SQLite holds on it. That file goes with the lock.
final class CardLock {
  /// The card's file, behind any symbolic link.
  let cardPath: String
  private let lockPath: String
  private let descriptor: Int32

  init(path: String, name: String, wait: Double) throws {
    try Files.makeFolder(Files.parent(of: path))
    let resolved = realpath(path, nil)
    defer { free(resolved) }
    let cardPath = resolved.map { String(cString: $0) } ?? path
    let lockPath = cardPath + ".lock"
    let start = ContinuousClock.now
    var taken = try Self.take(lockPath)
    while taken < 0 {
      guard (ContinuousClock.now - start) / .seconds(1) < wait, !Interrupt.isPending else {
        throw SeshellError(
          .resourceUnavailable,
          "Another program is using \(name). Wait for it to end, or stop the `virtual serve` that holds the card."
        )
      }
      usleep(5000)
      taken = try Self.take(lockPath)
    }
    self.cardPath = cardPath
    self.lockPath = lockPath
    descriptor = taken
  }

  deinit {
    unlink(lockPath)
    close(descriptor)
  }

  /// The locked file's descriptor, or -1 if another has the lock.
  private static func take(_ path: String) throws -> Int32 {
    while true {
      let descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0o600)
      guard descriptor >= 0 else {
        throw SeshellError(
          .storageFailure, "Cannot open \(path): \(Files.lastError). Choose a writable folder with --home.")
      }
      guard flock(descriptor, LOCK_EX | LOCK_NB) == 0 else {
        let isHeld = errno == EWOULDBLOCK || errno == EINTR
        let cause = Files.lastError
        close(descriptor)
        if isHeld { return -1 }
        throw SeshellError(
          .storageFailure, "Cannot lock \(path): \(cause). Choose a local folder with --home.")
      }
      // The last holder may have removed the file since it was opened here, and a lock on that keeps nobody out.
      var status = stat()
      if fstat(descriptor, &status) != 0 || status.st_nlink > 0 { return descriptor }
      close(descriptor)
    }
  }
}
