import Foundation
import GlobalPlatform
import SeshellKit
import TestSupport
import Testing
import VirtualElement

@Suite struct DomainAndGroupTests {
  @Test(arguments: [VirtualCard.Profile(), .jcop4]) func eachCredentialGetsADomainWithKeysOfItsOwn(
    profile: VirtualCard.Profile
  ) async throws {
    let rig = try Rig { $0 = profile }
    let catalog = try rig.catalog(ownDomain: true)
    let session = try await rig.session(catalog: catalog)
    let (first, second) = (try await session.issue("A"), try await session.issue("B"))
    let domains = try await session.listCredentials().map { $0.instances[0].securityDomainAID.hex }
    #expect(domains == [first, second].map { "F0534553480102" + $0.instances[0].instanceAID.suffix(6).hex })
    #expect(
      try await session.listCredentials().allSatisfy {
        $0.instances[0].securityDomainKeyInfo.hex.hasPrefix("C0040101")
      })

    // The card's own keys no longer reach the applet.
    try Files.makeFolder(rig.folder.path + "/owner")
    let owner = try await rig.session(home: "owner", catalog: catalog)
    try await owner.enterWiredMode(using: first)
    #expect(await thrown { try await owner.personalize(holderFields) }?.code == .wrongKey)
    try await owner.endWiredMode()

    let keys = try [first, second].map { credential in
      try session.perform { core in
        try core.wired.enter(credential)
        return try core.wired.scriptCard().openSecureChannel(level: nil).symmetric?.keys.keys
      }
    }
    #expect(keys[0] != keys[1])
    #expect(try await session.send("00A404000D" + domains[1] + "00").hasSuffix("9000"))
    #expect(
      await thrown { try await session.send("00A404000D" + domains[0] + "00") }?.code == .commandNotSupported)
    try await session.performTransaction(using: first)
    #expect(try session.tap() == "Door opened for Test Holder, badge 1042.")
    try await session.endCardEmulation()
    for credential in [first, second] { try await session.deleteCredential(credential) }
    #expect(try session.content() == ([], []))
  }

  @Test func aGroupsMemberFollowsItsHead() async throws {
    let rig = try Rig()
    let catalog = try rig.catalog {
      let member =
        #"{ "module": "F0534553480100", "aidPrefix": "F0534553480103", "type": "groupApplication" }"#
      try rewrite($0 + "/bundle.json", "0101\" }", "0101\", \"type\": \"headApplication\" }, " + member)
    }
    let session = try await rig.session(catalog: catalog)
    let credential = try await session.issue("A")
    func entries() throws -> [ContactlessRegistry.Entry] {
      try #require(try ContactlessRegistry(on: CardChannel(rig.card.contactless))).entries(startingWith: [
        0xF0
      ])
    }
    #expect(credential.instances.map(\.instanceType) == [.headApplication, .groupApplication])
    let listed = try entries()
    #expect(listed.map(\.head) == [nil, listed[0].aid])
    #expect(listed.map(\.members) == [[listed[1].aid], []])
    #expect(listed.map(\.activation?.value) == [0, 0])
    try await session.performTransaction(using: credential)
    #expect(try entries().map(\.activation?.value) == [1, 1])
    try await session.endCardEmulation()
    #expect(try entries().map(\.activation?.value) == [0, 0])
    try await session.deleteCredential(credential)
    #expect(try session.content() == ([], []))
  }
}
