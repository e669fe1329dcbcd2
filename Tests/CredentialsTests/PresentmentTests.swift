import Bundles
import Foundation
import Presentment
import SeshellKit
import Synchronization
import TestSupport
import Testing

extension Rig {
  func session(on clock: ManualClock, adjust: (inout CredentialSession.Configuration) -> Void = { _ in })
    async throws -> CredentialSession
  {
    try await session {
      $0.clock = SessionClock(clock)
      adjust(&$0)
    }
  }
}

extension CredentialSession {
  /// Ends the session, and returns all the events that it had.
  func allEvents() async throws -> [Event] {
    try invalidate()
    return await eventStream.reduce(into: []) { $0.append($1) }
  }
}

@Suite struct PresentmentTests {
  private let rig: Rig
  private let clock = ManualClock()

  init() throws { rig = try Rig { $0.hasContactlessRegistry = false } }

  private func refusal(_ session: CredentialSession) async -> SeshellError? {
    await thrown { try await session.acquirePresentmentAssertion() }
  }

  @Test func anAssertionEndsAfterFifteenSecondsWithOneEvent() async throws {
    let session = try await rig.session(on: clock)
    let assertion = try await session.acquirePresentmentAssertion()
    #expect(await refusal(session)?.code == .invalidSessionState)
    clock.advance(by: .milliseconds(14_999))
    #expect(assertion.state == .active)
    clock.advance(by: .milliseconds(1))
    // The event comes from the timer, before anyone asks.
    #expect(await session.eventStream.first { _ in true } == .presentmentIntentAssertionTimeout)
    #expect(assertion.state == .invalid)
    assertion.relinquish()
    #expect(try await session.allEvents() == [.sessionInvalidated(reason: .sessionInvalidated)])
  }

  @Test(arguments: ["relinquish", "deallocate", "invalidate", "timeout"])
  func everyEndStartsTheCooldown(end: String) async throws {
    let (holder, other) = (try await rig.session(on: clock), try await rig.session(on: clock))
    var assertion: PresentmentIntentAssertion? = try await holder.acquirePresentmentAssertion()
    clock.advance(by: .seconds(5))
    #expect(await refusal(other)?.code == .resourceUnavailable)
    switch end {
    case "relinquish": assertion?.relinquish()
    case "deallocate": assertion = nil
    case "invalidate": try await holder.invalidate()
    default: clock.advance(by: .seconds(10))
    }
    #expect(assertion?.state != .active)
    clock.advance(by: .milliseconds(14_999))
    let refused = await refusal(other)
    #expect(refused?.code == .systemNotAvailable)
    #expect(refused?.message.contains("cooldown of 15 seconds. Try again in 1 s") == true)
    clock.advance(by: .milliseconds(1))
    #expect(await refusal(other) == nil)
  }

  @Test func theQuotaIsTwoInAnyEightySeconds() async throws {
    let session = try await rig.session(on: clock)
    var granted: [Int] = []
    for second in stride(from: 0, through: 180, by: 5) {
      if await refusal(session) == nil { granted.append(second) }
      if second == 30 { #expect(await refusal(session)?.message.contains("quota is 2") == true) }
      clock.advance(by: .seconds(5))
    }
    #expect(granted == [0, 15, 80, 95, 160, 175])
  }

  @Test func aClockThatWasSetBackBlocksNobody() async throws {
    #expect(await refusal(try rig.session(on: ManualClock(startingAt: clock.now + 86400))) == nil)
    #expect(await refusal(try rig.session(on: clock)) == nil)
  }

  @Test func transactionsTakeAnInternalAssertionOutsideTheQuota() async throws {
    let (session, other) = (try await rig.session(on: clock), try await rig.session(on: clock))
    let credential = try await session.issue("A")
    for _ in 0..<3 {
      try await session.performTransaction(using: credential)
      #expect(await refusal(other)?.code == .resourceUnavailable)
      #expect(await refusal(session)?.code == .invalidSessionState)
      try await session.endCardEmulation()
    }
    try await session.performWiredTransaction(
      using: credential, instanceAID: credential.instances[0].instanceAID)
    #expect(await refusal(other)?.code == .resourceUnavailable)
    try await session.endWiredMode()

    let own = try await session.acquirePresentmentAssertion()
    try await session.performTransaction(using: credential)
    #expect(own.state == .invalid)
    try await session.endCardEmulation()
    #expect(await refusal(session)?.code == .systemNotAvailable)
    try await session.performTransaction(using: credential)
    #expect(try session.tap().contains("Door opened"))
  }

  @Test func anotherSessionsAssertionStopsATransactionBeforeTheUserIsAsked() async throws {
    let credential = try await rig.session().issue("A")
    let session = try await rig.session(on: clock) {
      $0.shouldPresent = { _ in throw SeshellError(.internalError, "The user was asked.") }
    }
    let holder = try await rig.session(on: clock)
    let assertion = try await holder.acquirePresentmentAssertion()
    try await session.enterWiredMode(using: credential)
    #expect(await refusal(session)?.code == .resourceUnavailable)
    #expect(await session.state == .wired(credential: credential))
    #expect(
      await thrown { try await session.performTransaction(using: credential) }?.code == .resourceUnavailable)
    #expect(await session.state == .management)
    #expect(assertion.state == .active)
  }

  @Test func aRefusedTransactionKeepsNoAssertion() async throws {
    let credential = try await rig.session().issue("A")
    let guessing = try await rig.session(passphrase: "wrong")
    #expect(
      await thrown { try await guessing.performTransaction(using: credential) }?.code == .wrongPassphrase)
    #expect(await refusal(try rig.session()) == nil)
    #expect(await guessing.state == .management)
  }

  @Test func theDefaultIsPresentedUnlessAnotherSessionAsserts() async throws {
    let notices = Mutex<[String]>([])
    let session = try await rig.session(on: clock) {
      $0.showPresentmentNotice = { text in notices.withLock { $0.append(text) } }
    }
    let (_, second) = (
      try await session.issue("A"), try await session.issue("B", ["holder": "B", "number": "2"])
    )
    #expect(await thrown { try await session.presentDefaultCredential() }?.code == .conditionsNotSatisfied)
    try await session.setDefaultCredential(second)

    let other = try await rig.session(on: clock)
    #expect(try await other.defaultCredential?.identifier == second.identifier)
    let assertion = try await other.acquirePresentmentAssertion()
    rig.cut(nil)
    #expect(try await session.presentDefaultCredential() == nil)
    #expect(rig.sent.isEmpty && notices.withLock { $0.isEmpty })
    clock.advance(by: .seconds(15))
    #expect(try await session.presentDefaultCredential()?.name == "B")
    #expect(assertion.state == .invalid)
    #expect(notices.withLock { $0 } == ["Hold near the door's reader."])
    #expect(try await other.presentDefaultCredential() == nil)
    #expect(try session.tap() == "Door opened for B, badge 2.")
    try await session.endCardEmulation()
    try await session.deleteCredential(second)
    #expect(try await session.defaultCredential == nil)
  }

  @Test func onlyAContactlessCredentialOnThisCardIsEligible() async throws {
    let catalog = try rig.catalog {
      try rewrite($0 + "/bundle.json", #"Prefixes": ["F0534553480101"]"#, #"Prefixes": ["F05345534801FF"]"#)
    }
    let (usual, unrouted) = (try await rig.session(), try await rig.session(catalog: catalog))
    let credential = try await usual.issue("A")
    #expect(try await usual.isEligible(toPresent: credential))
    #expect(try await !unrouted.isEligible(toPresent: credential))
    #expect(try await !Rig().session().isEligible(toPresent: credential))
    #expect(await thrown { try await unrouted.setDefaultCredential(credential) }?.code == .featureUnavailable)
    #expect(
      await thrown { try await unrouted.performTransaction(using: credential) }?.code == .featureUnavailable)
  }

  @Test func emulationEndsByItselfAfterSixtySeconds() async throws {
    let session = try await rig.session(on: clock)
    try await session.performTransaction(using: session.issue("A"))
    clock.advance(by: .seconds(60))
    #expect(await session.eventStream.contains(.cardEmulationTimeout))
    #expect(await refusal(try rig.session(on: clock)) == nil)
  }

  @Test func onlyTheApplePolicyEndsAnIdleWiredSession() async throws {
    let patient = try await rig.session(on: clock)
    let credential = try await patient.issue("A")
    try await patient.enterWiredMode(using: credential)
    clock.advance(by: .seconds(3600))
    #expect(try await patient.send("80CA010100").hasSuffix("9000"))
    try await patient.invalidate()

    let strict = try await rig.session(on: clock) { $0.policy = .apple }
    clock.advance(by: .seconds(3600))
    try await strict.performWiredTransaction(
      using: credential, instanceAID: credential.instances[0].instanceAID)
    for _ in 0..<2 {
      clock.advance(by: .seconds(14))
      #expect(try await strict.send("80CA010100").hasSuffix("9000"))
    }
    clock.advance(by: .seconds(14))
    #expect(await strict.state == .wired(credential: credential))
    clock.advance(by: .seconds(1))
    #expect(await strict.eventStream.reduce(nil) { $1 } == .sessionInvalidated(reason: .sessionInvalidated))
    #expect(await thrown { try await strict.send("80CA010100") }?.message.contains("no APDU for 15") == true)
    #expect(failure(try await rig.session().tap)?.message.contains("not armed") == true)
  }

  @Test func theIdleLimitDoesNotReachIntoEmulation() async throws {
    let session = try await rig.session(on: clock) { $0.policy = .apple }
    let credential = try await session.issue("A")
    try await session.enterWiredMode(using: credential)
    try await session.performCardEmulationTransactionWithCurrentCredential()
    clock.advance(by: .seconds(59))
    #expect(await session.state == .cardEmulation(credential: credential))
  }

  @Test(arguments: [
    (#""Hold near the door's reader.""#, #""\u001b[2J""#, "notice"),
    (#""8088""#, #""80""#, "after"),
    (#"["81"]"#, #"["8"]"#, "tags"),
  ])
  func aBadPresentmentIsRefusedByName(old: String, new: String, named: String) throws {
    let catalog = Catalog(paths: [try rig.catalog { try rewrite($0 + "/bundle.json", old, new) }])
    #expect(catalog.problems.first?.message.contains(named) == true)
  }
}
