import Cryptography
import Foundation
import SeshellKit
import TestSupport
import Testing

@Suite struct ProvisioningTests {
  @Test func credentialsShareTheLoadFileWhichGoesWithTheLast() async throws {
    let rig = try Rig()
    let session = try await rig.session()
    let first = try await session.issue("A")
    rig.cut(nil)
    let second = try await session.issue("B", ["holder": "B", "number": "2"])
    #expect(!rig.sent.contains { $0[1] == 0xE8 })
    try await session.deleteCredential(first)
    #expect(try session.content() == ([second.instances[0].instanceAID.hex], ["F05345534801"]))
    try await session.performTransaction(using: second)
    #expect(try session.tap() == "Door opened for B, badge 2.")
    try await session.endCardEmulation()
    try await session.deleteCredential(second)
    #expect(try session.content() == ([], []))
    #expect(await thrown { try await session.deleteCredential(second) }?.code == .credentialDoesNotExist)
  }

  @Test func anotherMachineListsTheSameIdentifiersAndWritesNothing() async throws {
    let rig = try Rig()
    let credential = try await rig.session().provisionCredential(configurationUUID: badge, name: "A")
    let elsewhere = try await rig.session(home: "elsewhere")
    let listed = try await elsewhere.listCredentials()
    #expect(listed.map(\.identifier) == [credential.identifier])
    #expect(listed.map(\.state) == [credential.state])
    #expect(!Files.exists(rig.folder.path + "/elsewhere"))
    try await elsewhere.deleteCredential(listed[0])
    #expect(try await rig.session().listCredentials().isEmpty)
    #expect(try await rig.session().provisionCredential(configurationUUID: badge, name: "A").name == "A")
  }

  @Test func badRequestsChangeNothing() async throws {
    let session = try await Rig().session()
    _ = try await session.provisionCredential(configurationUUID: badge, name: "A")
    for name in ["", " A", "A", "a\u{1B}b", badge.uuidString] {
      #expect(
        await thrown { try await session.provisionCredential(configurationUUID: badge, name: name) }?.code
          == .invalidInput)
    }
    #expect(
      await thrown { try await session.provisionCredential(configurationUUID: UUID(), name: "B") }?.code
        == .invalidProductConfigID)
    #expect(try session.content().applications.count == 1)
  }

  @Test(arguments: [2000, 6000]) func aFullCardIsRolledBackToEmpty(memory: Int) async throws {
    let session = try await Rig { $0.persistentMemory = memory }.session()
    let error = await thrown { try await session.provisionCredential(configurationUUID: badge, name: "A") }
    #expect(error?.code == .insufficientSpace)
    #expect(error?.message.contains(memory == 2000 ? "LOAD" : "INSTALL of") == true)
    #expect(try session.content() == ([], []))
    #expect(try await session.listCredentials().isEmpty)
  }

  @Test func aFailedSecondInstanceTakesTheFirstWithIt() async throws {
    let rig = try Rig()
    let survivor = try await rig.session().issue("A")
    let catalog = try rig.catalog {
      // The second instance asks for the AID of the load file, which the card refuses.
      try rewrite(
        $0 + "/bundle.json", "0101\" }",
        "0101\" }, { \"module\": \"F0534553480100\", \"aid\": \"F05345534801\" }")
    }
    let session = try await rig.session(catalog: catalog)
    #expect(
      await thrown { try await session.provisionCredential(configurationUUID: badge, name: "B") }?.code
        == .cardRefused)
    #expect(try await session.listCredentials() == [survivor])
    #expect(try session.content() == ([survivor.instances[0].instanceAID.hex], ["F05345534801"]))
  }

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

  @Test func anInterruptedProvisionShowsAndIsSettled() async throws {
    let rig = try Rig()
    let session = try await rig.session()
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

  @Test func anInterruptedDeleteIsFinishedByTheNextWrite() async throws {
    let rig = try Rig()
    let session = try await rig.session()
    var credential = try await session.provisionCredential(configurationUUID: badge, name: "A")
    try await cuttingEverywhere(rig) {
      try await session.deleteCredential(credential)
    } check: { error in
      let states = try await session.listCredentials().map(\.state)
      #expect(states == [error.isOutcomeUnknown ? .installationFailed : credential.state])
      if error.isOutcomeUnknown {
        credential = try await session.provisionCredential(configurationUUID: badge, name: "A")
      }
      #expect(try session.content().applications == [credential.instances[0].instanceAID.hex])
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
        try $0.run(script, fields: script == .personalize ? ["holder": "New", "number": "2"] : [:])
      }
    } check: { _ in
      try await session.performTransaction(using: credential)
      #expect(["Door opened for Old, badge 1.", "Door opened for New, badge 2."].contains(try session.tap()))
    }
  }

  @Test func aLostAnswerToPutKeyNeverLosesTheCard() async throws {
    let rig = try Rig()
    let session = try await rig.session()
    var label = 0
    try await cuttingEverywhere(rig) {
      label += 1
      try rig.keystore().add(StoredKey(generating: .scp, bits: 256, randomness: .system), label: "k\(label)")
    } operation: {
      _ = try session.perform { core in
        try core.access().asOwner { try core.access().replaceKeys(of: $0, with: "k\(label)", version: nil) }
      }
    } check: { _ in
      let listed = try await session.listCredentials()
      #expect(listed.isEmpty)
    }
    #expect(try await session.listCredentials().isEmpty)
    #expect(await thrown { try await rig.session(home: "elsewhere").listCredentials() }?.code == .wrongKey)
  }

  @Test func aDoorStationNeedsNoCardKeys() async throws {
    let rig = try Rig { $0.keys = Array(repeating: Bytes(0..<16), count: 3) }
    try rig.keystore().add(.keySet(KeySet([Secret(0..<16)])), label: "site")
    try await rig.session { $0.cardKeys = "site" }.issue("A")
    try rig.keystore().delete("site")
    let station = try await rig.session()
    rig.cut(nil)
    try await station.performTransaction(using: station.credential(named: "A"))
    #expect(try station.tap() == "Door opened for Test Holder, badge 1042.")
    #expect(!rig.sent.contains { $0[1] == 0x50 })
  }
}
