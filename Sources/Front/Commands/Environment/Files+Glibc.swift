import Glibc
import Platform
import Support

// For the files here that still call Glibc themselves. This goes with the last of them.
extension Files {
  static var lastError: String { SystemError.last.description }

  static func read(descriptor: Int32, name: String, limit: Int) throws(SeshellError) -> Bytes {
    try read(from: FileDescriptor(rawValue: descriptor), name: name, limit: limit)
  }

  /// False, with `errno` set, if the file takes no more.
  @discardableResult
  static func write(_ bytes: Bytes, toDescriptor descriptor: Int32) -> Bool {
    do {
      try write(bytes, to: FileDescriptor(rawValue: descriptor))
      return true
    } catch {
      if error == .cancelled { errno = ECANCELED }
      return false
    }
  }
}
