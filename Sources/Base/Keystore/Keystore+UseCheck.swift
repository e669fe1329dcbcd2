import Synchronization

extension Keystore {
  /// A closure that is kept in a `Mutex` by itself gets one more wrapper each time it is read, so every use of
  /// a key would be slower, and deeper on the stack, than the one before.
  struct UseCheck: Sendable {
    let run: @Sendable (_ label: String) throws -> Void
  }

  /// Runs `body` with `check` asked before each use of a secret key, on any thread.
  /// Given a label, `check` throws if that key must not be used or, where there is none yet, generated.
  package func checkingUses<Result>(
    with check: @escaping @Sendable (_ label: String) throws -> Void, _ body: () throws -> Result
  ) rethrows -> Result {
    useCheck.withLock { $0 = UseCheck(run: check) }
    defer { useCheck.withLock { $0 = nil } }
    return try body()
  }

  func checkUse(of label: String) throws {
    let check = useCheck.withLock { $0 }
    try check?.run(label)
  }
}
