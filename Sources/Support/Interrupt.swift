import Glibc
import Synchronization

/// Turns Ctrl-C, SIGTERM and SIGHUP into flags that running code polls, so that it can stop in good order.
package enum Interrupt {
  /// Set by any of the signals, until something acts on it.
  private static let isUnhandled = Atomic(false)
  /// Set for good by the signals that ask the program to end.
  private static let isEnding = Atomic(false)

  /// Runs `body` with the signals caught. A blocking system call in it fails with `EINTR` when one arrives.
  package static func catching<Result, Failure>(_ body: () throws(Failure) -> Result) throws(Failure)
    -> Result
  {
    let signals = [SIGINT, SIGTERM, SIGHUP]
    var action = sigaction()
    action.__sigaction_handler.sa_handler = { number in
      if number != SIGINT { Interrupt.isEnding.store(true, ordering: .relaxed) }
      Interrupt.isUnhandled.store(true, ordering: .relaxed)
    }
    var previous = signals.map { _ in sigaction() }
    for (index, number) in signals.enumerated() { sigaction(number, &action, &previous[index]) }
    defer {
      for (index, number) in signals.enumerated() { sigaction(number, &previous[index], nil) }
      isUnhandled.store(false, ordering: .relaxed)
    }
    return try body()
  }

  /// Whether waiting should stop.
  package static var isPending: Bool { isFresh || isTerminating }

  /// Whether a signal has arrived that nothing has acted on yet.
  package static var isFresh: Bool { isUnhandled.load(ordering: .relaxed) }

  /// Whether the program has been asked to end.
  package static var isTerminating: Bool { isEnding.load(ordering: .relaxed) }

  /// Throws `cancelled` once for each signal, so that the cleaning up that follows can go on.
  package static func check() throws(SeshellError) {
    if isFresh, isUnhandled.exchange(false, ordering: .relaxed) {
      throw SeshellError(.cancelled, "Cancelled.")
    }
  }
}
