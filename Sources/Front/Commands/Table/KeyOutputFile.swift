import Glibc
import Keystore
import Support

/// A file that a `key` command writes: whole or not at all, and never over a key.
struct KeyOutputFile {
  let path: String
  let mode: mode_t

  /// An existing file is replaced only with consent, and only if `isReplaceable` accepts what it holds.
  func write(_ contents: Bytes, by user: User, isReplaceable: (Bytes) -> Bool) throws {
    guard try makeWay(for: contents, by: user, isReplaceable: isReplaceable) else { return }
    try Files.replace(path, with: contents, mode: mode)
  }

  /// Checks and asks now, for contents that cost something to make, and returns what then writes them.
  func reserve(by user: User, isReplaceable: (Bytes) -> Bool) throws -> (Bytes) throws -> Void {
    guard !path.isEmpty, access(Files.parent(of: path), W_OK) == 0 else {
      throw SeshellError(
        .invalidFile, "Cannot write \"\(path)\". Name a file in a folder that you can write to.")
    }
    _ = try makeWay(for: nil, by: user, isReplaceable: isReplaceable)
    return { try Files.replace(path, with: $0, mode: mode) }
  }

  /// False if the file has these contents already.
  private func makeWay(for contents: Bytes?, by user: User, isReplaceable: (Bytes) -> Bool) throws -> Bool {
    var status = stat()
    guard stat(path, &status) == 0 else { return true }
    let old = status.st_mode & S_IFMT == S_IFREG ? try Files.read(path, limit: KeyBackup.sizeLimit) : nil
    if let old, old == contents { return false }
    guard let old, old.isEmpty || isReplaceable(old) else {
      throw SeshellError(
        .invalidFile, "\(path) exists and is something else, so it was left alone. Name a new file.")
    }
    if !old.isEmpty { try user.requireConsent(to: "replace \(path)") }
    return true
  }
}
