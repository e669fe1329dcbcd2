import Glibc
import Support
import Synchronization

/// Standard output, on which APDU answers that follow one another closely are written together.
/// A write for each would wake the reading process each time, which costs about a fifth of an APDU through pcscd.
enum AnswerBuffer {
  private static let delay = Duration.milliseconds(5)
  private static let isTerminal = isatty(STDOUT_FILENO) == 1
  private static let state = Mutex((pending: Bytes(), written: ContinuousClock.now))

  /// False, with `errno` set, if the output takes no more. With `mayWait`, that may show only at a later call.
  static func write(_ bytes: Bytes, mayWait: Bool) -> Bool {
    state.withLock { state in
      state.pending += bytes
      if mayWait, !isTerminal, .now - state.written < delay { return true }
      defer { state = ([], .now) }
      return Files.write(state.pending, toDescriptor: STDOUT_FILENO)
    }
  }

  @discardableResult
  static func flush() -> Bool { write([], mayWait: false) }
}
