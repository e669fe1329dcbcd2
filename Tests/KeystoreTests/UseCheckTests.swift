import Cryptography
import Synchronization
import Testing

@testable import Keystore

@Suite struct UseCheckTests {
  /// A check that grew with each use would overflow the stack long before the end.
  @Test func aLongBatchCanUseItsKeysAsOftenAsItLikes() throws {
    let keystore = Keystore(path: "/nonexistent/keystore.db") { _ in Secret([1]) }
    let uses = Atomic(0)
    try keystore.checkingUses(with: { _ in uses.add(1, ordering: .relaxed) }) {
      for _ in 1...200_000 { try keystore.checkUse(of: "site") }
    }
    let count = uses.load(ordering: .relaxed)
    #expect(count == 200_000)
  }
}
