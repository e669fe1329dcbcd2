import Synchronization

/// Values that are made on first use and then kept. Threads may share it.
package final class Memo<Key: Hashable & Sendable, Value: Sendable>: Sendable {
  private let values = Mutex<[Key: Value]>([:])

  package init() {}

  /// A failure is not kept. Two threads may both run `make`.
  package func value<Failure>(for key: Key, _ make: () throws(Failure) -> Value) throws(Failure) -> Value {
    if let kept = values.withLock({ $0[key] }) { return kept }
    let made = try make()
    values.withLock { $0[key] = made }
    return made
  }
}
