import ISO7816
import Scripting
import Support

/// A payment that a credential has signed for a QR code, with the outputs that its bundle's `qr.sesh` exported.
package struct QRPayment {
  private static let outputNames = [
    "statusWord", "cid", "chipDataField", "cardMainAid", "cardMainAppTemplate", "cardAliasAid",
    "cardAliasAppTemplate", "commonDataTemplate",
  ]
  private static let refusals: [UInt16: String] = [
    0x6985:
      "the transaction counter is used up, or the AID is no payment application of this card. Check aid, and see `maintain` for the counter",
    0x6986: "the amount is over the holder's own limit. `maintain holder-limit=AMOUNT` changes it",
    0x6987: "the amount is over the issuer's limit. `maintain issuer-limit=AMOUNT` changes it",
    0x6988: "the amount is zero. Give one above that",
    0x6989:
      "the holder must be verified, and the card has no method for it. Pay less, or raise its cvm-limit",
  ]

  package let payload: ConsumerPayload
  /// Every output, in a fixed order. One that the card does not have is empty.
  package let outputs: [(name: String, value: Bytes)]
  package let holderVerification: HolderVerification

  /// `aid` is the application that the user asked for, which the payload then lists first.
  init(_ report: Report, preferring aid: Bytes?) throws(SeshellError) {
    func output(_ name: String) -> Bytes {
      guard case .text(let text) = report.fields.first(where: { $0.name == name })?.value else { return [] }
      return (try? Bytes(hex: text)) ?? []
    }
    let status = StatusWord(UInt16(truncatingIfNeeded: output("statusWord").bigEndianValue))
    func failure(_ message: String) -> SeshellError {
      var error = SeshellError(.qrPaymentFailed, message, statusWord: status.value)
      error.outputs = [("statusWord", status.description)]
      return error
    }
    guard status == .success else {
      throw failure(
        "The card refused the QR payment with \(status): \(Self.refusals[status.value] ?? status.meaning).")
    }
    guard let cid = output("cid").first, cid & 0xF0 == 0x80 else {
      throw failure(
        "The card declined the QR payment: its CID, \(output("cid").hex), does not ask to go online.")
    }
    let main = output("cardMainAppTemplate")
    let alias = output("cardAliasAppTemplate")
    do {
      payload = try ConsumerPayload(
        templates: (aid == output("cardAliasAid") ? alias + main : main + alias)
          + output("commonDataTemplate"))
    } catch {
      throw failure("The card's answer cannot be shown. \(error)")
    }
    outputs = Self.outputNames.map { ($0, output($0)) }
    holderVerification = cid & 0x01 != 0 ? .device : cid & 0x02 != 0 ? .required : .none
  }
}
