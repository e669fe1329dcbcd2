internal import Glibc

/// A signal that the program acts on.
package struct Signal: Equatable, Sendable {
  /// It runs between any two instructions of any thread, so it may do no more than store to an atomic.
  package typealias Handler = @convention(c) (_ number: Int32) -> Void

  /// What the process does when a signal arrives.
  package struct Action {
    fileprivate var raw = sigaction()

    package static var ignore: Action { Action(SIG_IGN) }
    /// What the system does where a program has said nothing.
    package static var standard: Action { Action(SIG_DFL) }

    /// - Parameters:
    ///   - interruptingCalls: Whether a blocked system call fails with `interrupted`, rather than going on.
    ///   - once: Whether the same signal again has its standard action.
    package static func call(_ handler: Handler, interruptingCalls: Bool = false, once: Bool = false)
      -> Action
    {
      var action = Action(handler)
      if !interruptingCalls { action.raw.sa_flags |= SA_RESTART }
      if once { action.raw.sa_flags |= Int32(truncatingIfNeeded: SA_RESETHAND) }
      return action
    }

    package var isIgnoring: Bool {
      unsafeBitCast(raw.__sigaction_handler.sa_handler, to: Int.self) == unsafeBitCast(SIG_IGN, to: Int.self)
    }

    private init(_ handler: Handler?) { raw.__sigaction_handler.sa_handler = handler }
  }

  /// Ctrl-C.
  package static var interrupt: Signal { Signal(number: SIGINT) }
  package static var terminate: Signal { Signal(number: SIGTERM) }
  /// The terminal has gone.
  package static var hangUp: Signal { Signal(number: SIGHUP) }
  /// Ctrl-Z.
  package static var suspend: Signal { Signal(number: SIGTSTP) }
  /// The process goes on after a stop.
  package static var resume: Signal { Signal(number: SIGCONT) }
  /// A write to a pipe that nobody reads.
  package static var brokenPipe: Signal { Signal(number: SIGPIPE) }
  /// `SIGUSR1`.
  package static var user1: Signal { Signal(number: SIGUSR1) }

  /// What a handler is given.
  package let number: Int32

  /// Returns the action that the signal had.
  @discardableResult
  package func setAction(_ action: Action) -> Action {
    var new = action.raw
    var previous = Action.standard
    sigaction(number, &new, &previous.raw)
    return previous
  }

  /// Sends the signal to this thread, and returns once it has had its effect.
  package func raise() { _ = Glibc.raise(number) }
}
