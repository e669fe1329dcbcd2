import Synchronization

extension Keystore {
  /// Given a label, it throws if that key must not be used or, where there is none yet, generated.
  package typealias UseCheck = @Sendable (_ label: String) throws -> Void

  /// Runs `body` with `check` asked before each use of a secret key, on any thread.
  package func checkingUses<Result>(with check: @escaping UseCheck, _ body: () throws -> Result) rethrows
    -> Result
  {
    useCheck.withLock { $0 = check }
    defer { useCheck.withLock { $0 = nil } }
    return try body()
  }

  func checkUse(of label: String) throws {
    let check = useCheck.withLock { $0 }
    try check?(label)
  }
}
