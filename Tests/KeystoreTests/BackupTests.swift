import Cryptography
import Database
import Foundation
import Keystore
import Support
import TestSupport
import Testing

@Suite struct BackupTests {
  private let folder: TemporaryFolder

  init() throws { folder = try TemporaryFolder() }

  private func open(_ name: String, _ passphrase: String = "right") -> Keystore {
    Keystore(path: "\(folder.path)/\(name)", cost: ScryptCost(n: 16, r: 1, p: 1)) { _ in
      Secret(passphrase.utf8)
    }
  }

  private func restore(_ contents: Bytes, into keystore: Keystore) throws -> [RestoredKey.Outcome] {
    try keystore.restore(contents, name: "b") { Secret("right".utf8) }.map(\.outcome)
  }

  private func random(_ kind: KeyKind) throws -> StoredKey {
    try StoredKey(generating: kind, bits: nil, randomness: .system)
  }

  private func damage(_ label: String, in name: String) throws {
    let format = Database.Format(
      name: "keystore", identifier: 0x5345_534B, durability: .full, migrations: [""])
    try Database(path: "\(folder.path)/\(name)", format: format).run(
      "UPDATE keys SET sealed = x'00' WHERE label = ?", .text(label))
  }

  @Test func aBackupThatIsCutOrChangedAnywhereAddsNothing() throws {
    try open("a").add(.keySet(.test()), label: "k")
    let contents = try open("a").backup(passphrase: nil).contents
    for index in contents.indices {
      var changed = contents
      changed[index] ^= 0x80
      for bad in [changed, Bytes(contents[..<index])] {
        #expect([.invalidFile, .wrongPassphrase].contains(errorCode { try restore(bad, into: open("b")) }))
      }
    }
    #expect(Files.names(in: folder.path) == ["a"])
    #expect(try restore(contents, into: open("b")) == [.added])
    #expect(try open("b").keySet("k") == .test())
  }

  @Test func aConflictTakesNoLabelThatTheBackupNeeds() throws {
    for label in ["k", "k.restored"] { try open("a").add(random(.aes), label: label) }
    let own = try open("b").add(random(.aes), label: "k")
    let outcomes = try restore(open("a").backup(passphrase: nil).contents, into: open("b"))
    #expect(outcomes == [.conflict(storedAs: "k.restored-2"), .added])
    #expect(try open("b").record("k") == own)
    #expect(try open("b").key("k.restored-2").checkValues() == open("a").record("k").checkValues)
  }

  @Test func aCertificateIsAddedButNeverTakenAway() throws {
    let key = try random(.ec)
    for name in ["a", "b"] { try open(name).add(key, label: "ca") }
    let without = try open("a").backup(passphrase: nil).contents
    let certificate = try IssuerKeys(keystore: open("a"), now: Date.init, notice: { _ in }).authority("ca")
    #expect(try restore(open("a").backup(passphrase: nil).contents, into: open("b")) == [.certificateAdded])
    #expect(try restore(without, into: open("b")) == [.unchanged])
    #expect(try open("b").certificate("ca").der() == certificate.der())
  }

  @Test func aBackupBringsBackADamagedKey() throws {
    try open("a").add(.keySet(.test()), label: "k")
    let contents = try open("a").backup(passphrase: nil).contents
    try damage("k", in: "a")
    #expect(try restore(contents, into: open("a")) == [.conflict(storedAs: "k.restored")])
    #expect(try open("a").keySet("k.restored") == .test())
  }

  @Test func aChangeOfPassphraseThatFailsLeavesTheOldOne() throws {
    let keystore = open("a")
    for label in ["good", "bad"] { try keystore.add(.keySet(.test()), label: label) }
    #expect(errorCode { try keystore.changePassphrase { Secret([]) } } == .wrongPassphrase)
    try damage("bad", in: "a")
    #expect(errorCode { try keystore.changePassphrase { Secret("new".utf8) } } == .invalidFile)
    #expect(try keystore.keySet("good") == .test() && open("a").keySet("good") == .test())
  }

  @Test func aUserWhoUnlockedBeforeTheChangeCannotWriteUnderTheOldMasterKey() throws {
    let early = open("a")
    try early.add(.keySet(.test()), label: "k")
    try open("a").changePassphrase { Secret("new".utf8) }
    #expect(errorCode { try early.add(random(.aes), label: "late") } == .wrongPassphrase)
    #expect(try open("a", "new").records().map(\.label) == ["k"])
    #expect(try open("a", "new").keySet("k") == .test())
  }
}
