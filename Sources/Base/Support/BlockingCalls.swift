import Dispatch

/// Runs calls that may block for ever on a thread of their own, so that the caller can stop waiting.
///
/// A call that is given up goes on running, so it must own all the memory that it uses.
package struct BlockingCalls: Sendable {
  /// How often, in seconds, a blocked call is checked for its deadline and for a signal.
  package static let slice: Double = 0.25

  private let queue: DispatchQueue

  package init(label: String) { queue = DispatchQueue(label: label) }

  /// Runs `call` after the earlier ones. `nil` if it has not returned after `seconds`, or after a signal.
  /// - Parameter secondsWhenEnding: The longest wait once the program has been asked to end, for where
  ///   the signal itself cancels nothing, as in a batch.
  package func perform<Value: Sendable>(
    within seconds: Double, secondsWhenEnding: Double? = nil, _ call: @escaping @Sendable () -> Value
  ) -> Value? {
    let outcome = start(call)
    var deadline = DispatchTime.now() + seconds
    while outcome.isReady.wait(timeout: min(deadline, .now() + Self.slice)) == .timedOut {
      if DispatchTime.now() >= deadline { return nil }
      // A device that is merely at work gets one more slice, so that its answer is not thrown away.
      if Interrupt.isFresh { deadline = min(deadline, .now() + Self.slice) }
      if Interrupt.isTerminating, let secondsWhenEnding {
        deadline = min(deadline, .now() + secondsWhenEnding)
      }
    }
    return outcome.value
  }

  /// Runs `call` after the earlier ones. `nil` once `keepsWaiting`, which is asked after each slice, says no.
  package func perform<Value: Sendable>(
    while keepsWaiting: () -> Bool, _ call: @escaping @Sendable () -> Value
  ) -> Value? {
    let outcome = start(call)
    while outcome.isReady.wait(timeout: .now() + Self.slice) == .timedOut {
      guard keepsWaiting() else { return nil }
    }
    return outcome.value
  }

  /// Runs `call` after the earlier ones, and does not wait for it.
  package func enqueue(_ call: @escaping @Sendable () -> Void) { queue.async(execute: call) }

  private func start<Value: Sendable>(_ call: @escaping @Sendable () -> Value) -> Outcome<Value> {
    let outcome = Outcome<Value>()
    enqueue {
      outcome.value = call()
      outcome.isReady.signal()
    }
    return outcome
  }
}

/// A result on its way between two threads. The semaphore orders the write before the read.
private final class Outcome<Value>: @unchecked Sendable {
  let isReady = DispatchSemaphore(value: 0)
  var value: Value?
}
