import Glibc
import Synchronization

/// Turns Ctrl-C into a flag that long-running loops poll, so that they can end in good order.
package enum Interrupt {
  private static let flag = Atomic<Int32>(0)

  /// Runs `body` with Ctrl-C, SIGTERM and SIGHUP caught. A blocking system call in it fails with `EINTR` when one arrives.
  package static func catching<Result, Failure>(
    _ body: () throws(Failure) -> Result
  ) throws(Failure) -> Result {
    let signals = [SIGINT, SIGTERM, SIGHUP]
    var action = sigaction()
    action.__sigaction_handler.sa_handler = { Interrupt.flag.store($0, ordering: .relaxed) }
    var previous = signals.map { _ in sigaction() }
    for (index, number) in signals.enumerated() { sigaction(number, &action, &previous[index]) }
    defer {
      for (index, number) in signals.enumerated() { sigaction(number, &previous[index], nil) }
      if termination == nil { flag.store(0, ordering: .relaxed) }
    }
    return try body()
  }

  /// Whether a caught signal has arrived inside the current `catching`.
  package static var isPending: Bool { flag.load(ordering: .relaxed) != 0 }

  /// Throws `cancelled` if Ctrl-C is pending. That uses it up, so that cleaning up can go on.
  package static func check() throws(SeshellError) {
    guard flag.compareExchange(expected: SIGINT, desired: 0, ordering: .relaxed).exchanged else { return }
    throw SeshellError(.cancelled, "Cancelled by Ctrl-C.")
  }

  /// The signal that asked the program to end, which unlike Ctrl-C stays pending for good.
  package static var termination: Int32? { [SIGTERM, SIGHUP].first { $0 == flag.load(ordering: .relaxed) } }
}
