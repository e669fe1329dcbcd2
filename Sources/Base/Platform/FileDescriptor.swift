internal import Glibc

/// An open file, pipe, terminal or socket. Whoever opens one closes it, and no child process inherits it.
package struct FileDescriptor: Equatable, Sendable {
  package enum Access {
    case readOnly, writeOnly, readWrite
  }

  package enum OpenOption {
    /// Makes a missing file with this mode, less the umask.
    case create(mode: UInt32)
    /// With `create`, fails if the file is there.
    case exclusive
    case truncate
    case append
    /// Neither opening nor reading waits for the other end of a pipe.
    case nonBlocking
  }

  package static let standardInput = FileDescriptor(rawValue: STDIN_FILENO)
  package static let standardOutput = FileDescriptor(rawValue: STDOUT_FILENO)
  package static let standardError = FileDescriptor(rawValue: STDERR_FILENO)

  /// How many bytes a pipe that has room takes without blocking.
  package static let atomicWriteSize = Int(PIPE_BUF)

  let rawValue: Int32

  /// For a descriptor that a C library hands out.
  package init(rawValue: Int32) { self.rawValue = rawValue }

  package static func open(_ path: String, _ access: Access, _ options: OpenOption...) throws(SystemError)
    -> FileDescriptor
  {
    var flags = O_CLOEXEC | O_NOCTTY
    var newFileMode: mode_t = 0
    switch access {
    case .readOnly: flags |= O_RDONLY
    case .writeOnly: flags |= O_WRONLY
    case .readWrite: flags |= O_RDWR
    }
    for option in options {
      switch option {
      case .create(let mode):
        flags |= O_CREAT
        newFileMode = mode
      case .exclusive: flags |= O_EXCL
      case .truncate: flags |= O_TRUNC
      case .append: flags |= O_APPEND
      case .nonBlocking: flags |= O_NONBLOCK
      }
    }
    return FileDescriptor(rawValue: try checked(Glibc.open(path, flags, newFileMode)))
  }

  package func close() { _ = Glibc.close(rawValue) }

  /// Another descriptor of the same open file, which is closed on its own.
  package func duplicate() throws(SystemError) -> FileDescriptor {
    FileDescriptor(rawValue: try checked(fcntl(rawValue, F_DUPFD_CLOEXEC, 0)))
  }

  /// Reads once, at most `limit` bytes. There are none at the end of the file.
  package func read(upTo limit: Int) throws(SystemError) -> [UInt8] {
    var bytes = [UInt8](repeating: 0, count: limit)
    let count = try checked(Glibc.read(rawValue, &bytes, limit))
    bytes.removeLast(limit - count)
    return bytes
  }

  /// Reads one byte, and leaves no copy of it on the heap. `nil` at the end of the file.
  package func readByte() throws(SystemError) -> UInt8? {
    var byte = UInt8()
    let count = try checked(Glibc.read(rawValue, &byte, 1))
    return count == 1 ? byte : nil
  }

  /// Writes once, and returns how many of the bytes were taken.
  package func write(_ bytes: ArraySlice<UInt8>) throws(SystemError) -> Int {
    try checked(bytes.withUnsafeBytes { Glibc.write(rawValue, $0.baseAddress, $0.count) })
  }

  /// Replaces bytes that the file has, and leaves the position for `write` where it is.
  package func overwrite(_ bytes: [UInt8], at offset: Int) throws(SystemError) {
    let count = try checked(pwrite(rawValue, bytes, bytes.count, off_t(offset)))
    guard count == bytes.count else { throw SystemError(code: EIO) }
  }

  /// Empties the file, so that the next write goes to its start.
  package func removeContents() throws(SystemError) {
    try checked(ftruncate(rawValue, 0))
    try checked(lseek(rawValue, 0, SEEK_SET))
  }

  /// Waits until the disk has what was written.
  package func flush() throws(SystemError) { try checked(fsync(rawValue)) }

  package func setMode(_ mode: UInt32) throws(SystemError) { try checked(fchmod(rawValue, mode)) }

  package func status() throws(SystemError) -> FileStatus {
    var status = stat()
    try checked(fstat(rawValue, &status))
    return FileStatus(status)
  }
}
