import Platform
import Support
import Synchronization

/// Standard output, on which APDU answers that follow one another closely are written together.
/// A write for each would wake the reading process each time, which costs about a fifth of an APDU through pcscd.
final class AnswerBuffer: Sendable {
  private struct State {
    var pending = Bytes()
    var lastWrite = ContinuousClock.now
  }

  private static let delay = Duration.milliseconds(5)

  private let destination: any TextDestination
  private let isTerminal: Bool
  private let state = Mutex(State())

  init(_ destination: any TextDestination) {
    self.destination = destination
    isTerminal = destination.isTerminal
  }

  /// With `mayWait`, a failure may show only at a later call.
  func write(_ bytes: Bytes, mayWait: Bool = false) throws(SystemError) {
    try state.withLock { state throws(SystemError) in
      state.pending += bytes
      if mayWait, !isTerminal, .now - state.lastWrite < Self.delay { return }
      defer { state = State() }
      try destination.write(all: state.pending)
    }
  }

  func flush() throws(SystemError) { try write([]) }
}
