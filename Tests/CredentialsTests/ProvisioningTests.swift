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
