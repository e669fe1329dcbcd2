import Foundation
import SeshellKit
import TestSupport
import Testing

@testable import Payments

struct QRPaymentTests {
  @Test(
    arguments: [
      (["counter": "65535"], "1", [:], 0x6985), ([:], "1", ["aid": "F0000000099999"], 0x6985),
      (["holder-limit": "5"], "5.01", [:], 0x6986),
      (["issuer-limit": "5", "holder-limit": "1"], "5.01", [:], 0x6987),
      ([:], "0.00", [:], 0x6988), (["cvm": "none"], "50.01", [:], 0x6989),
    ] as [([String: String], String, [String: String], UInt16)])
  func theAppletRefuses(card: [String: String], amount: String, fields: [String: String], status: UInt16)
    throws
  {
    let rig = try PaymentRig()
    let credential = try rig.issue("Card", card)
    let error = failure { try rig.qr(credential, amount, fields) }
    #expect(error?.code == .qrPaymentFailed && error?.statusWord == status)
    // The refusal leaves nothing armed, and uses no counter value.
    #expect(try rig { $0.state } == .management)
    try rig { try $0.wired.enter(credential) }
    #expect(try rig.send("80CADF0100").hasPrefix("DF012702" + (card["counter"] == nil ? "0000" : "FFFF")))
  }

  @Test func theLongestPayloadHasEveryOutput() throws {
    let rig = try PaymentRig()
    let (alias, idd) = (String(repeating: "F1", count: 16), String(repeating: "1D", count: 15))
    let card = try rig.issue(
      "Card", ["pan": "1234567890123456785", "alias-aid": alias, "label": "SIXTEEN LETTERS."])
    let payment = try rig.qr(card, "000000000522", ["aid": alias, "idd": idd])
    #expect(payment.outputs.allSatisfy { !$0.value.isEmpty } && payment.payload.bytes.count <= 384)
    #expect(payment.payload.applicationIDs.map(\.hex) == [alias, card.instances[0].instanceAID.hex])
    let transaction = try CardTransaction(payment.payload.bytes)
    #expect(
      transaction.amount.minorUnits == 522 && transaction.discretionaryData.hex == idd
        && transaction.channel == .qr)
    _ = try rig.authorize(payment.payload.bytes)
  }

  @Test func theCIDSaysWhetherTheHolderWasVerifiedOrMustBe() throws {
    let rig = try PaymentRig()
    #expect(try rig.qr(rig.issue("Phone"), "60").outputs[1].value == [0x81])
    #expect(try rig.qr(rig.issue("No method", ["cvm": "none"]), "50").outputs[1].value == [0x80])
    let plastic = try rig.issue("Plastic", ["activation": "always"])
    try rig { try $0.wired.enter(plastic) }
    let answer = try rig.send("807A010011 000000006000 0978 260115 050000000000 00")
    #expect(answer.hasPrefix("9F270182"))
    let error = failure {
      try rig.authorize(
        ConsumerPayload(templates: Bytes(hex: answer).dropFirst(4).dropLast(2).map { $0 }).bytes)
    }
    #expect(error?.code == .transactionDeclined && error?.message.contains("holder") == true)
  }

  @Test func errorsThatApplyOffAPhone() throws {
    let rig = try PaymentRig()
    let card = try rig.issue()
    for fields in [
      ["aid": "F0000000"], ["idd": "00"], ["currency": "ABC"], ["amount": "1.001"], ["tip": "1"],
    ] {
      #expect(errorCode { try rig.qr(card, "1", fields) } == .invalidQRInputData)
    }
    let other = try #require(PaymentRig.catalog.bundles.first { !$0.has(.qr) }).manifest.configuration
    #expect(
      errorCode { try rig.qr(rig { try $0.credentials.provision(other, name: "Other") }, "1") }
        == .unsupportedPaymentType
    )
    try rig { try $0.emulation.begin(card, detaching: false) }
    #expect(errorCode { try rig.qr(card, "1") } == .sessionInProgress)

    try rig { try $0.wired.enter(card) }
    _ = try rig.qr(card, "1")
    #expect(try rig.send(PaymentRig.initiate) == "6985")

    try rig.keystore.delete("payment-device")
    #expect(errorCode { try rig.qr(card, "1") } == .authenticationKeyInvalidated)
    try rig { try $0.returnToManagement() }
    try rig.issue("Makes another device master key")
    #expect(errorCode { try rig.qr(card, "1") } == .authenticationKeyInvalidated)
    try rig.run(.exchangeKeys, on: card)
    #expect(try rig.qr(card, "1").holderVerification == .device)
  }

  private static let application = "61114F05F0000000015A081234567890123452"

  @Test(arguments: [
    ("", "one or two"), (String(repeating: application, count: 3), "one or two"),
    ("6200" + application, "one or two"),
    (application + "62006200", "out of order"), (application + "6200" + application, "out of order"),
    ("610A5A081234567890123452", "needs an AID"), ("61074F05F000000001", "neither track 2"),
    (application + "62035A0112", "5A appears twice"), (application + "6205", "cut short"),
    (application + "62165714" + String(repeating: "11", count: 20), "longer than 19"),
    (application + "DF01820162" + String(repeating: "11", count: 354), "385 bytes"),
  ])
  func aPayloadIsRefusedByName(templates: String, cause: String) {
    #expect(
      failure { try ConsumerPayload(templates: Bytes(hex: templates)) }?.message.contains(cause) == true)
  }

  @Test func theLargestPayloadIsKeptWholeAndFitsATerminal() throws {
    let unknown = "DF01820161" + String(repeating: "11", count: 353)
    let payload = try ConsumerPayload(templates: Bytes(hex: Self.application + unknown))
    #expect(payload.base64.count == 512 && payload.bytes.hex.hasSuffix(unknown))
    #expect(try QRSymbol(payload.base64).lines.allSatisfy { $0.count <= 100 })
  }
}
