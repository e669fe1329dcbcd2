import Cryptography
import Foundation
import SeshellKit
import TestSupport
import Testing

/// A program that uses the library has no options and no prompt, so it is told of the library's own calls.
@Suite struct AdviceTests {
  @Test func theWrongModeNamesACall() async throws {
    let rig = try Rig()
    let session = try await rig.session()
    let error = await thrown { try await session.personalize(holderFields) }
    #expect(
      error?.message == "The session is in management. personalize.sesh needs `enterWiredMode(using:)` first."
    )
  }

  @Test func aMissingCredentialNamesTheListing() async throws {
    let rig = try Rig()
    let session = try await rig.session()
    _ = try await session.provisionCredential(configurationUUID: badge, name: "Office")
    let error = await thrown { try await session.credential(named: "Garage") }
    #expect(error?.message.hasSuffix("`listCredentials()` gives them, such as Office.") == true)
  }

  @Test func wrongKeysNameTheSettings() async throws {
    let rig = try Rig()
    try rig.keystore().add(StoredKey(generating: .scp, bits: 128, randomness: .system), label: "other")
    let session = try await rig.session { $0.cardKeys = "other" }
    for _ in 1...3 {
      let error = await thrown { try await session.listCredentials() }
      #expect(error?.message.contains("set `cardKeys` to @test.") == true)
    }
    let error = await thrown { try await session.listCredentials() }
    #expect(error?.message.hasSuffix("then set `ignoresFailedAuthentications`.") == true)
  }
}
