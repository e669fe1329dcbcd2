import Glibc
import Keystore
import Support

/// A file that a `key` command writes: whole or not at all, and never over a key.
struct KeyOutputFile {
  let path: String
  let mode: mode_t

  /// An existing file is replaced only with consent, and only if `isReplaceable` accepts what it holds.
  func write(_ contents: Bytes, by user: User, isReplaceable: (Bytes) -> Bool) throws {
    var (target, status) = (path, stat())
    if stat(path, &status) == 0 {
      let old = status.st_mode & S_IFMT == S_IFREG ? try Files.read(path, limit: KeyBackup.sizeLimit) : nil
      if old == contents { return }
      guard let old, old.isEmpty || isReplaceable(old), let resolved = realpath(path, nil) else {
        throw SeshellError(
          .invalidFile, "\(path) exists and is something else, so it was left alone. Name a new file.")
      }
      target = String(cString: resolved)
      free(resolved)
      if !old.isEmpty { try user.requireConsent(to: "replace \(path)") }
    }
    var template = Array((target + ".XXXXXX").utf8CString)
    let descriptor = mkstemp(&template)
    guard descriptor >= 0 else { throw failure }
    defer { close(descriptor) }
    guard Files.write(contents, toDescriptor: descriptor), fsync(descriptor) == 0,
      rename(template, target) == 0
    else {
      let error = failure
      unlink(template)
      throw error
    }
    // The FAT of a memory stick has no modes, which is no reason to go without the file.
    fchmod(descriptor, mode)
    // The new name survives a power cut only once its folder is written too.
    let folder = open(Files.parent(of: target), O_RDONLY | O_CLOEXEC)
    guard folder >= 0 else { return }
    fsync(folder)
    close(folder)
  }

  private var failure: SeshellError {
    SeshellError(
      .storageFailure, "Cannot write \(path): \(Files.lastError). Check its folder and the free space.")
  }
}
