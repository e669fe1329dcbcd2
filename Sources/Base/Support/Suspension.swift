import Glibc
import Synchronization

/// Lets code that has changed the terminal's mode give it back for Ctrl-Z, and take it again after `fg`.
///
/// A shell puts its own mode on the terminal when a job stops, and does not bring the job's back.
package enum Suspension {
  private static let isAskedFor = Atomic(false)
  /// Set when the process goes on after a stop, also after one that could not be caught.
  private static let hasContinued = Atomic(false)

  /// Runs `body`, in which Ctrl-Z takes effect only at the next `stopIfAsked`.
  package static func catching<Result, Failure>(_ body: () throws(Failure) -> Result) throws(Failure)
    -> Result
  {
    var onStop = setAction(for: SIGTSTP) { _ in Suspension.isAskedFor.store(true, ordering: .relaxed) }
    // A shell has Ctrl-Z ignored where it could not continue the process, as inside `$(…)`.
    if isIgnoring(onStop) { sigaction(SIGTSTP, &onStop, nil) }
    var onContinue = setAction(for: SIGCONT) { _ in Suspension.hasContinued.store(true, ordering: .relaxed) }
    defer {
      sigaction(SIGTSTP, &onStop, nil)
      sigaction(SIGCONT, &onContinue, nil)
      if isAskedFor.exchange(false, ordering: .relaxed) { raise(SIGTSTP) }
    }
    return try body()
  }

  /// After Ctrl-Z, calls `releaseTerminal` and stops the process until it is continued.
  /// - Returns: Whether the process was stopped, in this way or another. `releaseTerminal` has then been
  ///   called, and the caller takes the terminal again.
  package static func stopIfAsked(releaseTerminal: () -> Void) -> Bool {
    let mustStop = isAskedFor.exchange(false, ordering: .relaxed)
    guard mustStop || hasContinued.load(ordering: .relaxed) else { return false }
    releaseTerminal()
    if mustStop {
      var caught = setAction(for: SIGTSTP, SIG_DFL)
      raise(SIGTSTP)
      sigaction(SIGTSTP, &caught, nil)
    }
    // After `bg` the terminal has the shell's settings, which the caller must not take for the user's.
    // In the background, this call stops the program until it is in the foreground again.
    tcdrain(STDIN_FILENO)
    hasContinued.store(false, ordering: .relaxed)
    return true
  }

  /// Returns the action that the signal had.
  private static func setAction(for number: Int32, _ handler: (@convention(c) (Int32) -> Void)?) -> sigaction
  {
    var action = sigaction()
    action.__sigaction_handler.sa_handler = handler
    action.sa_flags = SA_RESTART
    var previous = sigaction()
    sigaction(number, &action, &previous)
    return previous
  }

  private static func isIgnoring(_ action: sigaction) -> Bool {
    unsafeBitCast(action.__sigaction_handler.sa_handler, to: Int.self) == unsafeBitCast(SIG_IGN, to: Int.self)
  }
}
