import CReadline
import Glibc
import Support

/// Readline's history, and the private file that keeps it between runs.
final class History {
  private static let limit: Int32 = 5000

  private let path: String
  private var warn: ((String) -> Void)?

  /// `warn` is told, once, if the file cannot be written.
  init(path: String, warn: @escaping (String) -> Void) {
    self.path = path
    self.warn = warn
    using_history()
    stifle_history(Self.limit)
    // A missing file is the normal first run.
    history_truncate_file(path, Self.limit)
    read_history(path)
  }

  /// Makes the text available to the arrow keys and to Ctrl-R.
  func add(_ text: String) { add_history(text) }

  /// Appends at once, so that two shells do not overwrite each other and a crash loses nothing.
  func save(_ text: String) {
    try? Files.makeFolder(Files.parent(of: path))
    let file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0o600)
    defer { if file >= 0 { close(file) } }
    if file >= 0, Files.write(Bytes((text + "\n").utf8), toDescriptor: file) { return }
    warn?("The history is not being saved to \(path): \(Files.lastError).")
    warn = nil
  }
}
