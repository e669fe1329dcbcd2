import Glibc
import Keystore
import Support

/// A file that a `key` command writes: whole or not at all, and never over a key.
struct KeyOutputFile {
  let path: String
  let mode: mode_t

  /// An existing file is replaced only with consent, and only if `isReplaceable` accepts what it holds.
  func write(_ contents: Bytes, by user: User, isReplaceable: (Bytes) -> Bool) throws {
    var status = stat()
    if stat(path, &status) == 0 {
      let old = status.st_mode & S_IFMT == S_IFREG ? try Files.read(path, limit: KeyBackup.sizeLimit) : nil
      if old == contents { return }
      guard let old, old.isEmpty || isReplaceable(old) else {
        throw SeshellError(
          .invalidFile, "\(path) exists and is something else, so it was left alone. Name a new file.")
      }
      if !old.isEmpty { try user.requireConsent(to: "replace \(path)") }
    }
    try Files.replace(path, with: contents, mode: mode)
  }
}
