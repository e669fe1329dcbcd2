import Platform
import Support

/// Keeps a virtual card to one user at a time, as a reader does. The system lets go if the process dies.
///
/// The lock is on a file beside the card's, because closing any descriptor of the card's own file would drop
/// the locks that SQLite holds on it. That file goes with the lock.
final class CardLock {
  /// The card's file, behind any symbolic link.
  let cardPath: String
  private let lockPath: String
  private let file: FileDescriptor

  init(path: String, name: String, wait: Double) throws {
    try Files.makeFolder(Files.parent(of: path))
    let cardPath = FileSystem.resolvedPath(of: path) ?? path
    let lockPath = cardPath + ".lock"
    let start = ContinuousClock.now
    while true {
      if let file = try Self.take(lockPath) {
        self.cardPath = cardPath
        self.lockPath = lockPath
        self.file = file
        return
      }
      guard (ContinuousClock.now - start) / .seconds(1) < wait, !Interrupt.isPending else {
        throw SeshellError(.resourceUnavailable, "Another program is using \(name).")
          .advising(VirtualCardRemedy.waitForHolder)
      }
      CurrentThread.sleep(for: .milliseconds(5))
    }
  }

  deinit {
    try? FileSystem.removeFile(lockPath)
    file.close()
  }

  /// The locked file, or `nil` if another has the lock.
  private static func take(_ path: String) throws -> FileDescriptor? {
    while true {
      let file = try open(path)
      do {
        guard try file.tryToLock() else {
          file.close()
          return nil
        }
      } catch {
        file.close()
        throw SeshellError(.storageFailure, "Cannot lock \(path): \(error).")
          .advising(StorageRemedy.chooseLocalFolder)
      }
      // The last holder may have removed the file since it was opened here, and a lock on that keeps nobody out.
      guard let status = try? file.status(), status.isDeleted else { return file }
      file.close()
    }
  }

  private static func open(_ path: String) throws -> FileDescriptor {
    do {
      return try FileDescriptor.open(path, .readWrite, .create(mode: 0o600))
    } catch {
      throw SeshellError(.storageFailure, "Cannot open \(path): \(error).")
        .advising(StorageRemedy.chooseWritableFolder)
    }
  }
}
