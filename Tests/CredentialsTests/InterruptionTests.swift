import Bundles
import CardManagement
import Cryptography
import Foundation
import SeshellKit
import TestSupport
import Testing
import VirtualElement

@Suite struct InterruptionTests {
  /// Runs `operation` with the wire cut before and after each APDU in turn, and `check` after each failure.
  private func cuttingEverywhere(
    _ rig: Rig, prepare: () async throws -> Void = {}, operation: () async throws -> Void,
    check: (SeshellError) async throws -> Void
  ) async throws {
    for step in 0... {
      try await prepare()
      rig.cut(.init(index: step / 2, afterDelivery: step % 2 == 1))
      let error = await thrown(operation)
      rig.cut(nil)
      guard let error else {
        #expect(step >= 10)
        return
      }
      #expect(error.code == .acquiredResourceRelinquished)
      try await check(error)
    }
  }

  @Test(arguments: [false, true]) func anInterruptedProvisionShowsAndIsSettled(ownDomain: Bool) async throws {
    let rig = try Rig()
    let session = try await rig.session(catalog: rig.catalog(ownDomain: ownDomain))
    var outcomes: Set<Bool> = []
    try await cuttingEverywhere(rig) {
      _ = try await session.provisionCredential(configurationUUID: badge, name: "A")
    } check: { error in
      let before = try session.content()
      let listed = try await session.listCredentials()
      #expect(listed.map(\.state) == (error.isOutcomeUnknown ? [.installationPending] : []))
      #expect(try session.content() == before)
      if let pending = listed.first {
        #expect(
          await thrown { try await session.enterWiredMode(using: pending) }?.code == .invalidCredentialState)
      }
      outcomes.formUnion(try await session.recover().map(\.isInstalled))
      for kept in try await session.listCredentials() {
        #expect(kept.instances.count == 1)
        try await session.deleteCredential(kept)
      }
      #expect(try session.content() == ([], []))
    }
    #expect(outcomes == [true, false])
  }

  @Test(arguments: [false, true]) func anInterruptedDeleteIsFinishedByTheNextWrite(ownDomain: Bool)
    async throws
  {
    let rig = try Rig()
    let session = try await rig.session(catalog: rig.catalog(ownDomain: ownDomain))
    var credential = try await session.provisionCredential(configurationUUID: badge, name: "A")
    try await cuttingEverywhere(rig) {
      try await session.deleteCredential(credential)
    } check: { error in
      let states = try await session.listCredentials().map(\.state)
      #expect(states == [error.isOutcomeUnknown ? .installationFailed : credential.state])
      if error.isOutcomeUnknown {
        credential = try await session.provisionCredential(configurationUUID: badge, name: "A")
      }
      let applications = try session.content().applications
      #expect(
        applications.count == (ownDomain ? 2 : 1)
          && applications.last == credential.instances[0].instanceAID.hex)
    }
    #expect(try session.content() == ([], []))
  }

  @Test(arguments: [BundleScript.exchangeKeys, .personalize])
  func aBadgePulledDuringAScriptStillOpensTheDoor(script: BundleScript) async throws {
    let rig = try Rig()
    let session = try await rig.session()
    let credential = try await session.issue("A", ["holder": "Old", "number": "1"])
    try await cuttingEverywhere(rig) {
      try await session.enterWiredMode(using: credential)
    } operation: {
      _ = try session.perform {
        try $0.wired.run(script, fields: script == .personalize ? ["holder": "New", "number": "2"] : [:])
      }
    } check: { error in
      #expect(error.isOutcomeUnknown)
      try await session.performTransaction(using: credential)
      #expect(["Door opened for Old, badge 1.", "Door opened for New, badge 2."].contains(try session.tap()))
    }
  }

  @Test(arguments: [VirtualCard.Profile.SecureChannel.scp01, .scp02, .scp03], [false, true])
  func aLostAnswerToPutKeyNeverLosesTheCard(scp: VirtualCard.Profile.SecureChannel, changesVersion: Bool)
    async throws
  {
    let rig = try Rig { $0.secureChannel = scp }
    let session = try await rig.session()
    var label = 0
    try await cuttingEverywhere(rig) {
      label += 1
      try rig.keystore().add(StoredKey(generating: .scp, bits: 128, randomness: .system), label: "k\(label)")
    } operation: {
      _ = try session.perform { core in
        try core.access().asOwner { card in
          let manager = CardManager(card: card, access: try core.access(), consent: ImplicitConsent())
          return try manager.putKeys("k\(label)", version: changesVersion ? UInt8(label) : nil)
        }
      }
    } check: { _ in
      let listed = try await session.listCredentials()
      #expect(listed.isEmpty)
      // Once the card has answered, it depends on one set at most.
      let registry = Registry(path: rig.folder.path + "/home/registry.db") { Date() }
      #expect(try (1...label).count { try !registry.cards(dependingOn: "k\($0)").isEmpty } <= 1)
    }
    #expect(try await session.listCredentials().isEmpty)
    #expect(await thrown { try await rig.session(home: "elsewhere").listCredentials() }?.code == .wrongKey)
  }

  @Test func aDomainOfItsOwnIsKeyedWhereverTheFirstExchangeIsCut() async throws {
    let rig = try Rig()
    let session = try await rig.session(catalog: rig.catalog(ownDomain: true))
    var credential = try await session.provisionCredential(configurationUUID: badge, name: "A")
    try await cuttingEverywhere(rig) {
      try await session.enterWiredMode(using: credential)
    } operation: {
      try await session.exchangeKeys()
    } check: { error in
      #expect(error.isOutcomeUnknown)
      try await session.enterWiredMode(using: credential)
      try await session.exchangeKeys()
      try await session.endWiredMode()
      #expect(
        try await session.listCredentials().first?.instances[0].securityDomainAID.hex.hasPrefix(
          "F0534553480102") == true)
      try await session.deleteCredential(credential)
      credential = try await session.provisionCredential(configurationUUID: badge, name: "A")
    }
  }

  @Test func anArmingThatMayHaveHappenedIsReportedAsSuch() async throws {
    let rig = try Rig()
    let session = try await rig.session()
    let credential = try await session.issue("A")
    try await cuttingEverywhere(rig) {
      try session.perform { try $0.emulation.begin(credential, detaching: true) }
    } check: { error in
      let wasSent = try rig.field("00A4040007F053455348010100")[0].hasSuffix("039000")
      #expect(error.isOutcomeUnknown || !wasSent)
      try await session.performTransaction(using: credential)
      try await session.endCardEmulation()
    }
  }
}
