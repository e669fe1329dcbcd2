import Foundation
import Payments
import SeshellKit
import TestSupport
import Testing

struct IssuerHostTests {
  @Test func noChangeToAPayloadAltersWhatIsApproved() throws {
    let rig = try PaymentRig()
    let payload = try rig.qr(rig.issue(), "5.22").payload.bytes
    _ = try rig.authorize(payload)
    var codes = Set<ErrorCode?>()
    for index in payload.indices {
      for flip in [0x01, 0x24, 0x80] as Bytes {
        var changed = payload
        changed[index] ^= flip
        // What no cryptogram covers, such as the label, leaves it a replay.
        codes.insert(errorCode { try rig.authorize(changed) })
      }
      #expect(errorCode { try rig.authorize(Bytes(payload[..<index])) } == .invalidInput)
    }
    #expect(
      !codes.contains(nil) && codes.isSuperset(of: [.wrongCryptogram, .replayedTransaction, .invalidInput]))
  }

  @Test func eachCounterValueIsApprovedOnceInAnyOrder() throws {
    let rig = try PaymentRig()
    let card = try rig.issue()
    let payments = try (0..<2).map { _ in try rig.tap(card, "1").transaction }
    for payment in payments.reversed() { _ = try rig.authorize(payment) }
    #expect(failure { try rig.authorize(payments[0]) }?.message.contains("replay") == true)
    let twin = try rig.tap(rig.issue("Twin"), "2").transaction
    #expect(failure { try rig.authorize(twin) }?.message.contains("issued twice") == true)
    _ = try rig.authorize(rig.tap(rig.issue("Second", ["psn": "2"]), "2").transaction)
  }

  @Test func aRefusalRecordsNothing() throws {
    let rig = try PaymentRig()
    let card = try rig.issue("Card", ["expiry": "01/26"])
    try rig { try $0.wired.enter(card, authorizing: true) }
    let payment = try Bytes(hex: rig.send("807A02000C 000000000522 0978 260115 41 00"))
    #expect(failure { try rig.authorize(payment, token: "B") }?.message.contains("token") == true)
    let firstOfFebruary = Date(timeIntervalSince1970: 1_769_904_000)
    #expect(
      failure { try rig.authorize(payment, at: firstOfFebruary) }?.message.contains("expired in 01/26")
        == true)
    _ = try rig.authorize(payment, token: "A", at: firstOfFebruary - 1)
  }

  @Test func aQRCodeCannotStandInForAWebPayment() throws {
    let rig = try PaymentRig()
    // The start of the SHA-256 of "abc" (FIPS 180-4).
    let payment = try rig.qr(rig.issue(), "1", ["idd": "BA7816BF8F01CFEA414140DE5DAE22"])
    #expect(errorCode { try rig.authorize(payment.payload.bytes, token: "abc") } == .transactionDeclined)
  }

  @Test func aDeclineCannotBeRelabelled() throws {
    let rig = try PaymentRig()
    try rig.issue("Card", ["activation": "always", "issuer-limit": "1"])
    let answer = try rig.field(PaymentRig.selectPayment, PaymentRig.initiate, PaymentRig.generate(522))[2]
    let terminal =
      "9F02060000000005229F03060000000000009F1A020276950580000000005F2A0209789A032601159C01009F370401234567"
    let forged =
      "5A0812345678901234525F34010182020000" + terminal
      + answer.replacingOccurrences(of: "9F270100", with: "9F270180")
    #expect(errorCode { try rig.authorize(Bytes(hex: forged)) } == .transactionDeclined)
  }

  @Test(arguments: [
    "hQVDUFYwMQ==", "QR-Code:hQVDUFYwMQ==\n", "hQVDUF\nYwMQ", "85 05 43 50 56 30 31",
    "```json\n{\"payload\":\"hQVDUFYwMQ==\"}\n```",
    "{\"ok\":true}\n{\"ok\":true,\"payload\":\"hQVDUFYwMQ==\"}\n",
    "{\n  \"transaction\": \"hQVDUFYwMQ==\"\n}",
  ])
  func readsAPaymentAsUsersHaveIt(_ text: String) throws {
    #expect(try PaymentText.bytes(in: text).hex == "85054350563031")
  }

  @Test(arguments: ["", "payment.json", "{\"ok\":false}", "{\"payload\":\"AA==\"}\n{\"payload\":\"AQ==\"}"])
  func refusesWhatIsNotOnePayment(_ text: String) {
    #expect(errorCode { try PaymentText.bytes(in: text) } == .invalidInput)
  }
}
