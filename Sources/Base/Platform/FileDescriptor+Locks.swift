internal import Glibc

// These locks belong to the open file and end when it is closed, however the process dies. Two in one process
// see each other as two processes would.
extension FileDescriptor {
  // F_OFD_GETLK and F_OFD_SETLK, which Glibc shows only with _GNU_SOURCE.
  private static let getLock: Int32 = 36
  private static let setLock: Int32 = 37

  /// Takes an exclusive lock on the whole file, without waiting. False if another has it.
  package func tryToLock() throws(SystemError) -> Bool {
    do {
      try checked(flock(rawValue, LOCK_EX | LOCK_NB))
      return true
    } catch {
      guard error == .wouldBlock || error == .interrupted else { throw error }
      return false
    }
  }

  /// Takes a lock on one byte, which others may take too.
  package func lockShared(byte: Int) throws(SystemError) {
    var request = Self.request(F_RDLCK, on: byte)
    try checked(fcntl(rawValue, Self.setLock, &request))
  }

  /// Whether the byte is locked through any other descriptor.
  package func isLockedByOthers(byte: Int) throws(SystemError) -> Bool {
    var request = Self.request(F_WRLCK, on: byte)
    try checked(fcntl(rawValue, Self.getLock, &request))
    return request.l_type != F_UNLCK
  }

  private static func request(_ type: Int32, on byte: Int) -> flock {
    flock(l_type: Int16(type), l_whence: Int16(SEEK_SET), l_start: byte, l_len: 1, l_pid: 0)
  }
}
