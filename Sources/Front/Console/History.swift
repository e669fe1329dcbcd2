import CReadline
import Platform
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
    do {
      let file = try FileDescriptor.open(path, .writeOnly, .append, .create(mode: 0o600))
      defer { file.close() }
      try Files.write(Bytes((text + "\n").utf8), to: file)
    } catch {
      warn?("The history is not being saved to \(path): \(error).")
      warn = nil
    }
  }
}
