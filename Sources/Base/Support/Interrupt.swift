import Glibc
import Synchronization

/// Turns Ctrl-C, SIGTERM and SIGHUP into flags that running code polls, so that it can stop in good order.
package enum Interrupt {
  /// Set by any of the signals, until something acts on it.
  private static let isUnhandled = Atomic(false)
  /// Set for good by the signals that ask the program to end.
  private static let isEnding = Atomic(false)
  private static let isDraining = Atomic(false)
  private static let signals = [SIGINT, SIGTERM, SIGHUP]

  /// Runs `body` with the signals caught. A blocking system call in it fails with `EINTR` when one arrives.
  package static func catching<Result, Failure>(_ body: () throws(Failure) -> Result) throws(Failure)
    -> Result
  {
    defer { isUnhandled.store(false, ordering: .relaxed) }
    return try handling(flags: 0, body) { number in
      if number != SIGINT { Interrupt.isEnding.store(true, ordering: .relaxed) }
      Interrupt.isUnhandled.store(true, ordering: .relaxed)
    }
  }

  /// Runs `body` so that a signal cancels nothing: it only makes the function that `body` is given return true.
  /// The same signal again ends the program.
  package static func draining<Result>(_ body: (_ isDraining: @escaping @Sendable () -> Bool) -> Result)
    -> Result
  {
    isDraining.store(false, ordering: .relaxed)
    let flags = SA_RESTART | Int32(truncatingIfNeeded: SA_RESETHAND)
    return handling(flags: flags, { body { isDraining.load(ordering: .relaxed) } }) { number in
      if number != SIGINT { Interrupt.isEnding.store(true, ordering: .relaxed) }
      Interrupt.isDraining.store(true, ordering: .relaxed)
    }
  }

  private static func handling<Result, Failure>(
    flags: Int32, _ body: () throws(Failure) -> Result, with handler: @convention(c) (Int32) -> Void
  ) throws(Failure) -> Result {
    var action = sigaction()
    action.__sigaction_handler.sa_handler = handler
    action.sa_flags = flags
    var previous = signals.map { _ in sigaction() }
    for (index, number) in signals.enumerated() { sigaction(number, &action, &previous[index]) }
    defer { for (index, number) in signals.enumerated() { sigaction(number, &previous[index], nil) } }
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
    if acknowledge() { throw SeshellError(.cancelled, "Cancelled.") }
  }

  /// Marks a signal as acted on, so that it cancels nothing more. False if none was waiting.
  @discardableResult
  package static func acknowledge() -> Bool { isFresh && isUnhandled.exchange(false, ordering: .relaxed) }
}
