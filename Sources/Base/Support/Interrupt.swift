import Platform
import Synchronization

/// Turns Ctrl-C, SIGTERM and SIGHUP into flags that running code polls, so that it can stop in good order.
package enum Interrupt {
  /// Set by any of the signals, until something acts on it.
  private static let isUnhandled = Atomic(false)
  /// Set for good by the signals that ask the program to end.
  private static let isEnding = Atomic(false)
  private static let isDraining = Atomic(false)
  private static let signals: [Signal] = [.interrupt, .terminate, .hangUp]

  /// Runs `body` with the signals caught. A blocking system call in it is interrupted when one arrives.
  package static func catching<Result, Failure>(_ body: () throws(Failure) -> Result) throws(Failure)
    -> Result
  {
    defer { isUnhandled.store(false, ordering: .relaxed) }
    let handler: Signal.Handler = { number in
      if number != Signal.interrupt.number { Interrupt.isEnding.store(true, ordering: .relaxed) }
      Interrupt.isUnhandled.store(true, ordering: .relaxed)
    }
    return try handlingSignals(with: .call(handler, interruptingCalls: true), body)
  }

  /// Runs `body` so that a signal cancels nothing: it only makes the function that `body` is given return true.
  /// The same signal again ends the program.
  package static func draining<Result>(_ body: (_ isDraining: @escaping @Sendable () -> Bool) -> Result)
    -> Result
  {
    isDraining.store(false, ordering: .relaxed)
    let handler: Signal.Handler = { number in
      if number != Signal.interrupt.number { Interrupt.isEnding.store(true, ordering: .relaxed) }
      Interrupt.isDraining.store(true, ordering: .relaxed)
    }
    return handlingSignals(with: .call(handler, once: true)) {
      body { isDraining.load(ordering: .relaxed) }
    }
  }

  private static func handlingSignals<Result, Failure>(
    with action: Signal.Action, _ body: () throws(Failure) -> Result
  ) throws(Failure) -> Result {
    let previousActions = signals.map { $0.setAction(action) }
    defer {
      for (signal, previous) in zip(signals, previousActions) { signal.setAction(previous) }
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
    if acknowledge() { throw SeshellError(.cancelled, "Cancelled.") }
  }

  /// Marks a signal as acted on, so that it cancels nothing more. False if none was waiting.
  @discardableResult
  package static func acknowledge() -> Bool { isFresh && isUnhandled.exchange(false, ordering: .relaxed) }
}
