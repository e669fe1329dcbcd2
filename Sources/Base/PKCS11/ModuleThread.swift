import Support
import Synchronization

/// The thread on which all of one module's code runs.
///
/// PKCS#11 cannot cancel a call, and a module blocks for as long as its card, daemon or network is silent.
/// A call that takes too long is therefore left behind, and the module is refused until that has returned.
final class ModuleThread: Sendable {
  /// The longest wait for one call, in seconds. Like the modules themselves, it belongs to the whole process.
  static let timeout = Mutex<Double>(300)
  /// Long enough for a smart card to sign, so that a batch which was asked to end can finish its cards.
  private static let secondsWhenEnding: Double = 5

  private let calls = BlockingCalls(label: "seshell.pkcs11")
  private let turn = Mutex(())
  private let isInCall = Atomic(false)

  /// Runs `call`, unless `timeout` or a signal ends the wait first.
  /// `owner` and `operation` are for errors, such as "The token Site" and "log in".
  func perform<Value: Sendable>(_ owner: String, _ operation: String, _ call: @escaping @Sendable () -> Value)
    throws(SeshellError) -> Value
  {
    try turn.withLock { _ throws(SeshellError) in
      guard !isInCall.exchange(true, ordering: .sequentiallyConsistent) else {
        throw SeshellError(
          .tokenUnavailable,
          "\(owner) cannot \(operation), since it has not answered an earlier call. "
            + "Check the token and its connection, or start seshell again.")
      }
      let seconds = Self.timeout.withLock { $0 }
      let value = calls.perform(within: seconds, secondsWhenEnding: Self.secondsWhenEnding) {
        defer { self.isInCall.store(false, ordering: .sequentiallyConsistent) }
        return call()
      }
      if let value { return value }
      if Interrupt.acknowledge() || Interrupt.isTerminating {
        throw SeshellError(.cancelled, "\(owner) had yet to \(operation) when the wait was cancelled.")
      }
      throw SeshellError(.tokenUnavailable, "\(owner) did not \(operation) in time.")
        .advising(TokenRemedy.checkConnection)
    }
  }
}
