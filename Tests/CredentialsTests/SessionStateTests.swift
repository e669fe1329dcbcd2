import Foundation
import SeshellKit
import TestSupport
import Testing

@Suite struct SessionStateTests {
  private typealias Call = @Sendable (CredentialSession, Credential) async throws -> Void

  /// Each call, and the state it leaves when made in management, wired mode and emulation; `nil` is illegal.
  private static let transitions: [(name: String, after: [String?], call: Call)] = [
    ("list", ["management", nil, nil], { session, _ in _ = try await session.listCredentials() }),
    (
      "provision", ["management", nil, nil],
      { session, _ in _ = try await session.provisionCredential(configurationUUID: badge, name: "B") }
    ),
    ("recover", ["management", nil, nil], { session, _ in try await session.recover() }),
    (
      "info", ["management", "wired", "emulation"], { session, _ in _ = try await session.secureElementInfo }
    ),
    ("enterWired", ["wired", "wired", "wired"], { try await $0.enterWiredMode(using: $1) }),
    (
      "wiredTransaction", ["wired", "wired", "wired"],
      { try await $0.performWiredTransaction(using: $1, instanceAID: $1.instances[0].instanceAID) }
    ),
    ("transceive", [nil, "wired", nil], { session, _ in _ = try await session.send("80CA010100") }),
    ("personalize", [nil, "wired", nil], { session, _ in try await session.personalize(holderFields) }),
    ("endWired", [nil, "management", nil], { session, _ in try await session.endWiredMode() }),
    ("transaction", ["emulation", "emulation", nil], { try await $0.performTransaction(using: $1) }),
    (
      "current", [nil, "emulation", nil],
      { session, _ in try await session.performCardEmulationTransactionWithCurrentCredential() }
    ),
    ("endEmulation", [nil, nil, "management"], { session, _ in try await session.endCardEmulation() }),
    ("delete", ["management", nil, nil], { try await $0.deleteCredential($1) }),
  ]

  @Test(arguments: 0..<4) func onlyLegalTransitionsAreMade(start: Int) async throws {
    let rig = try Rig()
    let credential = try await rig.session().issue("A")
    let states: [String: CredentialSession.State] = [
      "management": .management, "wired": .wired(credential: credential),
      "emulation": .cardEmulation(credential: credential),
    ]
    for (name, after, call) in Self.transitions {
      let session = try await rig.session()
      if start == 1 { try await session.enterWiredMode(using: credential) }
      if start == 2 { try await session.performTransaction(using: credential) }
      if start == 3 { try await session.invalidate() }
      let before = await session.state
      let code = await thrown { try await call(session, credential) }?.code
      let expected = start == 3 ? nil : after[start].flatMap { states[$0] }
      #expect(
        code == (start == 3 ? .sessionInvalidated : expected == nil ? .invalidSessionState : nil), "\(name)")
      #expect(await session.state == expected ?? before, "\(name)")
      try await session.invalidate()
    }
  }

  @Test func wiredModeCannotLeaveItsCredential() async throws {
    let rig = try Rig()
    let session = try await rig.session()
    let (own, other) = (try await session.issue("A"), try await session.issue("B"))
    let (ownAID, otherAID) = (own.instances[0].instanceAID.hex, other.instances[0].instanceAID.hex)
    try await session.enterWiredMode(using: own)
    rig.cut(nil)
    let escapes = [
      "00A4040000", "00A4040008A000000151000000", "00A4040009A00000015143525300", "00A404000D" + otherAID,
      "00A4040007F0534553480101", "00A404020D" + ownAID, "04A4040008A000000151000000", "01A404000D" + ownAID,
      "0070000001", "41CA010100", "FFCA000000", "00A40400000008A000000151000000",
    ]
    for escape in escapes {
      #expect(await thrown { try await session.send(escape) }?.code == .commandNotSupported, "\(escape)")
    }
    #expect(rig.sent.isEmpty)
    #expect(try await session.send("00A404000D" + ownAID + "00").hasSuffix("9000"))
  }

  @Test func theFieldReachesOnlyThePresentedCredential() async throws {
    let session = try await Rig(contactlessOnly: true).session()
    let other = try await session.issue("Other", ["holder": "Other", "number": "1", "activation": "always"])
    try await session.performTransaction(using: session.issue("A"))
    let commands = [
      "80CA9F7F00", "00A4040008A000000151000000", "00A404000D" + other.instances[0].instanceAID.hex,
      "0070000001", "00",
    ]
    let answers = try session.perform { core in
      try commands.map { try core.emulation.card().transmit(Bytes(hex: $0)).hex }
    }
    #expect(answers == ["6999", "6A82", "6A82", "6881", "6700"])
  }

  @Test func eventsTellOfInstallationTheFieldTheTimeoutAndTheEnd() async throws {
    let rig = try Rig { $0.hasContactlessRegistry = false }
    let session = try await rig.session()
    let credential = try await session.issue("A")
    try await session.performTransaction(using: credential)
    _ = try session.tap()
    try await session.endCardEmulation()
    try await session.performTransaction(using: credential)
    rig.advance(seconds: 59)
    #expect(await session.state == .cardEmulation(credential: credential))
    rig.advance(seconds: 1)
    #expect(await session.state == .management)
    #expect(failure(session.tap)?.message.contains("not armed") == true)
    try await session.invalidate()
    let (absent, present) = (
      CredentialSession.Event.fieldStateChanged(info: .fieldAbsent),
      CredentialSession.Event.fieldStateChanged(info: .fieldPresent)
    )
    var events = await session.eventStream.reduce(into: []) { $0.append($1) }
    try #require(events.count == 8)
    guard case .connectivityEvent(let tap) = events.remove(at: 3) else {
      throw SeshellError(.internalError, "\(events)")
    }
    #expect(tap.instanceApplicationIdentifier == credential.instances[0].instanceAID)
    #expect(tap.data == Data([0x81, 11]) + Data("Test Holder".utf8))
    #expect(
      events == [
        .credentialFinishedInstalling(credential: credential), absent, present, absent, absent,
        .cardEmulationTimeout,
        .sessionInvalidated(reason: .sessionInvalidated),
      ])
  }

  @Test func releasingASessionDisarmsAndEndsItsStream() async throws {
    let rig = try Rig { $0.hasContactlessRegistry = false }
    var session: CredentialSession? = try await rig.session()
    let events = try #require(session?.eventStream)
    if let session { try await session.performTransaction(using: session.issue("A")) }
    session = nil
    #expect(await events.reduce(nil) { $1 } == .sessionInvalidated(reason: .sessionInvalidated))
    #expect(failure(try await rig.session().tap)?.message.contains("not armed") == true)
  }

  @Test func presentingNeedsConsentAndThePassphrase() async throws {
    let rig = try Rig()
    let credential = try await rig.session().issue("A")
    let declining = try await rig.session { $0.shouldPresent = { _ in false } }
    try await declining.enterWiredMode(using: credential)
    #expect(
      await thrown { try await declining.performTransaction(using: credential) }?.code
        == .userCanceledAuthorization)
    #expect(await declining.state == .management)
    let guessing = try await rig.session(passphrase: "wrong")
    try await guessing.enterWiredMode(using: credential)
    #expect(
      await thrown { try await guessing.performTransaction(using: credential) }?.code == .wrongPassphrase)
    #expect(await guessing.state == .wired(credential: credential))
  }

  @Test func aFailedEmulationFromWiredModeStaysInsideTheCredential() async throws {
    let session = try await Rig().session()
    let credential = try await session.provisionCredential(configurationUUID: badge, name: "A")
    try await session.enterWiredMode(using: credential)
    #expect(
      await thrown { try await session.performTransaction(using: credential) }?.code == .expectationFailed)
    #expect(await session.state == .wired(credential: credential))
    // The badge says that it has no holder; the issuer domain would say 6A88.
    #expect(try await session.send("80CA010100") == "6985")
  }

  @Test func aLostCardReturnsTheSessionToManagement() async throws {
    let rig = try Rig()
    let session = try await rig.session()
    let credential = try await session.issue("A")
    try await session.enterWiredMode(using: credential)
    rig.cut(.init(index: 0, afterDelivery: false))
    #expect(await thrown { try await session.send("80CA010100") }?.code == .acquiredResourceRelinquished)
    #expect(await session.state == .management)
    rig.cut(nil)
    #expect(try await session.listCredentials() == [credential])
    let elsewhere = try await Rig().session()
    #expect(
      await thrown { try await elsewhere.enterWiredMode(using: credential) }?.code == .credentialDoesNotExist)
    #expect(
      await thrown { try await elsewhere.deleteCredential(credential) }?.code == .credentialDoesNotExist)
  }

  @Test func eligibilityAndInformationComeFromTheCard() async throws {
    let folder = try TemporaryFolder()
    #expect(try await CredentialSession.isEligible(.virtual(at: URL(filePath: folder.path + "/card"))))
    let foreign = SecureElement { .init(wire: ScriptedTransport(Array(repeating: "6A82", count: 7))) }
    #expect(try await !CredentialSession.isEligible(foreign))
    let locked = SecureElement { .init(wire: ScriptedTransport(["6F0A8408A0000001510000006283"])) }
    #expect(try await !CredentialSession.isEligible(locked))

    let first = try await Rig { $0.secureChannel = .scp02 }.session()
    let second = try await Rig { $0.hasContactlessRegistry = false }.session()
    #expect(try await first.secureElementInfo.cardIdentifier != second.secureElementInfo.cardIdentifier)
    #expect(
      try await [
        first.secureElementInfo.hasContactlessRegistry, second.secureElementInfo.hasContactlessRegistry,
      ] == [true, false])
    let instance = try await first.provisionCredential(configurationUUID: badge, name: "A").instances[0]
    #expect(
      [instance.packageAID, instance.moduleAID, instance.securityDomainAID, instance.lifeCycleState].map(
        \.hex) == ["F05345534801", "F0534553480100", "A000000151000000", "07"])
    #expect(instance.securityDomainKeyInfo.hex == "C00401FF8010C00402FF8010C00403FF8010")
    let counter = try await first.securityDomainCounter(of: instance)
    _ = try await first.listCredentials()
    #expect(try await first.securityDomainCounter(of: instance) == counter + 1)
  }
}
