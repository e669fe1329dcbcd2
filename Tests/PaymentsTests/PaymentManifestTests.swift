import Bundles
import Foundation
import SeshellKit
import TestSupport
import Testing

/// The members of a manifest that the Payment bundle is the first to use.
struct PaymentManifestTests {
  @Test(arguments: [
    (
      #""aid": "325041592E5359532E4444463031""#, #""aid": "F0000000011010000000000000""#,
      "AIDs that no other instance has"
    ),
    (#", "aid": "325041592E5359532E4444463031""#, "", #""sharedInstances[0].aid" is missing"#),
    (#""currency": "currency""#, #""currency": "country""#, "no field of type currency for amount"),
    (#""type": "expiry""#, #""type": "expiry", "max": 1"#, "only with the type number"),
    (#""name": "holder-limit""#, #""name": "issuer_limit""#, "different names"),
    (#""default": "50.00""#, #""default": "50,00""#, "not a valid value"),
  ])
  func aFaultIsNamed(old: String, new: String, cause: String) throws {
    let folder = try TemporaryFolder()
    let text = try String(textFile: Fixtures.root + "/Applets/Payment/bundle.json", limit: 1 << 16)
    try text.replacing(old, with: new).write(
      toFile: folder.path + "/bundle.json", atomically: true, encoding: .utf8)
    #expect(failure { try AppletBundle(folder: folder.path) }?.message.contains(cause) == true)
  }

  @Test func aCardNumberIsASecretWithoutSayingSo() throws {
    let fields = try PaymentRig.catalog.bundle(PaymentRig.configuration).manifest.fields
    #expect(
      fields.filter(\.isSecret).map(\.name) == ["pan"] && fields.filter(\.isCardNumber).map(\.name) == ["pan"]
    )
  }
}
