import Cryptography
import Database
import Foundation
import Keystore
import Support
import Synchronization
import TestSupport
import Testing

@Suite struct KeystoreTests {
  private let folder: TemporaryFolder
  private var path: String { folder.path + "/keystore.db" }

  init() throws { folder = try TemporaryFolder() }

  /// With no passphrase, being asked for one is an error.
  private func open(_ passphrase: String? = "right") -> Keystore {
    Keystore(path: path, cost: ScryptCost(n: 16, r: 1, p: 1)) { _ in
      guard let passphrase else { throw SeshellError(.internalError, "The passphrase was asked for.") }
      return Secret(passphrase.utf8)
    }
  }

  private func issuer(_ keystore: Keystore, notice: @escaping (String) -> Void = { _ in }) -> IssuerKeys {
    IssuerKeys(keystore: keystore, now: { Date(timeIntervalSince1970: 1_800_000_000) }, notice: notice)
  }

  @Test(arguments: [KeyKind.aes, .des, .scp, .ec, .rsa]) func eachKindComesBackAsItWentIn(kind: KeyKind)
    throws
  {
    let key = try StoredKey(generating: kind, bits: kind == .rsa ? 2048 : nil, randomness: .system)
    try open().add(key, label: "k")
    #expect(try open().key("k").kind == kind)
    #expect(try open().key("k").checkValues() == key.checkValues())
  }

  @Test func theFileIsPrivateAndHoldsNoKeyInTheClear() throws {
    try open().add(.keySet(.test()), label: "k")
    #expect(try FileManager.default.attributesOfItem(atPath: path)[.posixPermissions] as? Int == 0o600)
    #expect(try Files.read(path, limit: 1 << 20).firstRange(of: 0x40...0x47) == nil)
    #expect(Files.names(in: folder.path) == ["keystore.db"])
  }

  @Test func onlySecretsAndWritesNeedThePassphrase() throws {
    #expect(try open(nil).records().isEmpty)
    #expect(errorCode { try open(nil).key("k") } == .keyNotFound)
    #expect(!Files.exists(path))
    _ = try issuer(open()).certify(
      PrivateKey(generating: .p256).publicKey, commonName: "a", days: 1, authority: "ca")
    #expect(try open(nil).records().map(\.label) == ["ca"])
    #expect(try open(nil).certificate("ca").subject().hasPrefix("CN=seshell issuer CA"))
    #expect(errorCode { try open(nil).key("ca") } == .internalError)
  }

  @Test func aWrongPassphraseChangesNothing() throws {
    try open().add(.keySet(.test()), label: "k")
    let before = try Files.read(path, limit: 1 << 20)
    #expect(errorCode { try open("wrong").key("k") } == .wrongPassphrase)
    #expect(errorCode { try open("wrong").add(.keySet(.test()), label: "other") } == .wrongPassphrase)
    #expect(errorCode { try open("wrong").delete("k") } == .wrongPassphrase)
    #expect(try Files.read(path, limit: 1 << 20) == before)
  }

  @Test func authenticationAsksAgainWhenUnlocked() throws {
    let answers = Mutex(["wrong", "right"])
    let keystore = Keystore(path: path, cost: ScryptCost(n: 16, r: 1, p: 1)) { _ in
      Secret((answers.withLock { $0.popLast() } ?? "right").utf8)
    }
    try keystore.add(.keySet(.test()), label: "k")
    #expect(errorCode { try keystore.authenticateUser() } == .wrongPassphrase)
    #expect(errorCode { try keystore.authenticateUser() } == nil)
  }

  @Test func aLabelIsNeverOverwritten() throws {
    try open().add(.keySet(.test()), label: "k")
    #expect(
      errorCode { try open().add(StoredKey(generating: .scp, bits: nil, randomness: .system), label: "k") }
        == .invalidInput)
    #expect(try open().keySet("k") == .test())
  }

  @Test func anEntryMovedToAnotherLabelIsNoticed() throws {
    try open().add(.keySet(.test()), label: "k")
    let format = Database.Format(
      name: "keystore", identifier: 0x5345_534B, durability: .full, migrations: [""])
    try Database(path: path, format: format).run("UPDATE keys SET label = 'other'")
    #expect(errorCode { try open().key("other") } == .invalidFile)
  }

  @Test func racingUsersEndUpWithOneIssuerKey() throws {
    let results = Mutex<[Bytes?]>([])
    DispatchQueue.concurrentPerform(iterations: 6) { _ in
      let key = try? issuer(open()).key("static").publicKey.point()
      results.withLock { $0.append(key) }
    }
    let stored = try issuer(open()).key("static").publicKey.point()
    #expect(results.withLock { $0 } == Array(repeating: stored, count: 6))
  }

  @Test func theAuthorityVouchesOnlyForItsOwnCertificatesWhileTheyLast() throws {
    var notices: [String] = []
    let issuer = issuer(open()) { notices.append($0) }
    let subject = try PrivateKey(generating: .p256).publicKey
    let certificate = try issuer.certify(subject, commonName: "Zoë", days: 10, authority: "ca")
    _ = try issuer.certify(subject, commonName: "b", days: 10, authority: "ca")
    _ = try issuer.certify(subject, commonName: "b", days: 10, authority: "other")
    #expect(notices.count == 2)
    #expect(try certificate.subject() == "CN=Zoë")
    #expect(try certificate.publicKey() == subject)
    let now = Date(timeIntervalSince1970: 1_800_000_000)
    let authority = try open().certificate("ca")
    #expect(try certificate.objection(trusting: authority, at: now) == nil)
    #expect(try certificate.objection(trusting: authority, at: now + 11 * 86400) == "certificate has expired")
    #expect(try certificate.objection(trusting: open().certificate("other"), at: now) != nil)
  }
}
