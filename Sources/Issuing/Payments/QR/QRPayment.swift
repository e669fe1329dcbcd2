import ISO7816
import Scripting
import Support

/// A payment that a credential has signed for a QR code, with the outputs that its bundle's `qr.sesh` exported.
package struct QRPayment {
  /// The bits of the cryptogram information data (EMV 4.3 Book 3, 6.5.5.4). The low digit is this product's.
  private enum CID {
    static let typeBits: UInt8 = 0xF0
    static let goOnline: UInt8 = 0x80
    static let holderVerified: UInt8 = 0x01
    static let verificationRequired: UInt8 = 0x02
  }

  /// The statuses with which a payment applet refuses.
  private enum Refusal {
    static let noApplicationOrCounter = StatusWord.conditionsNotSatisfied
    static let overHolderLimit = StatusWord(0x6986)
    static let overIssuerLimit = StatusWord(0x6987)
    static let zeroAmount = StatusWord(0x6988)
    static let noVerificationMethod = StatusWord(0x6989)
  }

  /// The outputs that follow `statusWord`.
  private static let exportedNames = [
    "cid", "chipDataField", "cardMainAid", "cardMainAppTemplate", "cardAliasAid", "cardAliasAppTemplate",
    "commonDataTemplate",
  ]

  package let payload: ConsumerPayload
  /// Every output, in a fixed order. One that the card does not have is empty.
  package let outputs: [(name: String, value: Bytes)]
  package let holderVerification: HolderVerification

  /// - Parameters:
  ///   - report: The script's exports, with the status of the card's last answer to it.
  ///   - aid: The application that the user asked for, which the payload then lists first.
  init(_ report: Report, preferring aid: Bytes?) throws(SeshellError) {
    func exported(_ name: String) -> Bytes {
      guard case .text(let text) = report.fields.first(where: { $0.name == name })?.value else { return [] }
      return (try? Bytes(hex: text)) ?? []
    }
    // A script that has got its CID may go on with commands whose status says nothing of the payment.
    if exported("cid").isEmpty, let status = report.status, status != .success { throw Self.refusal(status) }
    guard let cid = exported("cid").first, cid & CID.typeBits == CID.goOnline else {
      throw Self.failure(
        "The card declined the QR payment: its CID, \(exported("cid").hex), does not ask to go online.")
    }
    var applications = [exported("cardMainAppTemplate"), exported("cardAliasAppTemplate")]
    if aid == exported("cardAliasAid") { applications.reverse() }
    do {
      payload = try ConsumerPayload(templates: Bytes(applications.joined()) + exported("commonDataTemplate"))
    } catch {
      throw Self.failure("The card's answer cannot be shown.").because(error)
    }
    let status: Bytes = [StatusWord.success.sw1, StatusWord.success.sw2]
    outputs = [("statusWord", status)] + Self.exportedNames.map { name in (name, exported(name)) }
    holderVerification = HolderVerification(
      isVerified: cid & CID.holderVerified != 0, isRequired: cid & CID.verificationRequired != 0)
  }

  private static func refusal(_ status: StatusWord) -> SeshellError {
    func refusal(_ reason: String) -> SeshellError {
      failure("The card refused the QR payment with \(status): \(reason).", status: status)
    }
    switch status {
    case Refusal.noApplicationOrCounter:
      return refusal("the transaction counter is used up, or the AID is no payment application of this card")
        .advising(PaymentRemedy.checkAIDAndCounter)
    case Refusal.overHolderLimit:
      return refusal("the amount is over the holder's own limit").advising(
        PaymentRemedy.changeLimit(field: "holder-limit"))
    case Refusal.overIssuerLimit:
      return refusal("the amount is over the issuer's limit").advising(
        PaymentRemedy.changeLimit(field: "issuer-limit"))
    case Refusal.zeroAmount:
      return refusal("the amount is zero").adding("Give one above that.")
    case Refusal.noVerificationMethod:
      return refusal("the holder must be verified, and the card has no method for it").adding(
        "Pay less, or raise its cvm-limit.")
    default:
      return refusal(status.meaning)
    }
  }

  private static func failure(_ message: String, status: StatusWord = .success) -> SeshellError {
    var error = SeshellError(.qrPaymentFailed, message, statusWord: status.value)
    error.outputs = [("statusWord", status.description)]
    return error
  }
}
