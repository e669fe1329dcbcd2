import Glibc
import Synchronization

/// Turns Ctrl-C into a flag that long-running loops poll, so that they can end in good order.
package enum Interrupt {
  private static let flag = Atomic(false)

  /// Runs `body` with `signals` caught. A blocking system call in it fails with `EINTR` when one arrives.
  package static func catching<Result, Failure>(
    _ signals: [Int32] = [SIGINT, SIGTERM], _ body: () throws(Failure) -> Result
  ) throws(Failure) -> Result {
    var action = sigaction()
    action.__sigaction_handler.sa_handler = { _ in Interrupt.flag.store(true, ordering: .relaxed) }
    var previous = signals.map { _ in sigaction() }
    for (index, number) in signals.enumerated() { sigaction(number, &action, &previous[index]) }
    defer {
      for (index, number) in signals.enumerated() { sigaction(number, &previous[index], nil) }
      flag.store(false, ordering: .relaxed)
    }
    return try body()
  }

  /// Whether a caught signal has arrived inside the current `catching`.
  package static var isPending: Bool { flag.load(ordering: .relaxed) }
}
