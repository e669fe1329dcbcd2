import Platform

/// A shared lock on one byte of a file. It ends with the object or the process, however that dies.
///
/// Two in one process see each other as two processes would.
package final class ByteLock: Sendable {
  private let path: String
  private let byte: Int
  private let file: FileDescriptor

  package init(path: String, byte: Int) throws(SeshellError) {
    self.path = path
    self.byte = byte
    try Files.makeFolder(Files.parent(of: path))
    do {
      file = try FileDescriptor.open(path, .readOnly, .create(mode: 0o600))
      try file.lockShared(byte: byte)
    } catch {
      throw Self.failure(path, cause: error)
    }
  }

  deinit { file.close() }

  package static func isHeld(path: String, byte: Int) throws(SeshellError) -> Bool {
    do {
      let file = try FileDescriptor.open(path, .readOnly)
      defer { file.close() }
      return try file.isLockedByOthers(byte: byte)
    } catch {
      guard error == .noSuchFile else { throw failure(path, cause: error) }
      return false
    }
  }

  /// Whether anyone else has locked the same byte.
  package func isShared() throws(SeshellError) -> Bool {
    do {
      return try file.isLockedByOthers(byte: byte)
    } catch {
      throw Self.failure(path, cause: error)
    }
  }

  private static func failure(_ path: String, cause: SystemError) -> SeshellError {
    SeshellError(.storageFailure, "Cannot lock \(path): \(cause).")
      .advising(StorageRemedy.chooseLocalWritableFolder)
  }
}
