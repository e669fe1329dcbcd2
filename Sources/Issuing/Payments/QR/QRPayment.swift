import Credentials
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

extension SessionCore {
  package func supportsQR(_ credential: Credential) -> Bool {
    configuration.catalog.find(credential.configuration)?.has(.qr) == true
  }

  /// Throws `sessionInProgress` where a QR payment would end what the session is doing.
  package func requireFreeForQR() throws {
    guard case .cardEmulation(let credential) = state else {
      if isRaw { throw SeshellError(.sessionInProgress, "The session is in raw mode. Use `end` first.") }
      return
    }
    throw SeshellError(
      .sessionInProgress, "\(credential.name) is being presented to a terminal. Use `end` first.")
  }

  /// Authenticates the user and has the credential sign. The session ends up where it was, with nothing armed.
  package func payByQR(with credential: Credential, fields given: [String: String]) throws -> QRPayment {
    try requireFreeForQR()
    guard supportsQR(credential) else {
      throw SeshellError(
        .unsupportedPaymentType,
        "\(credential.name) makes no QR payments: its bundle has no qr.sesh. Name another.")
    }
    var fields = given
    if fields["currency"] == nil { fields["currency"] = fields.removeValue(forKey: "currencyCode") }
    let manifest = try configuration.catalog.bundle(credential.configuration).manifest
    do { _ = try manifest.values(for: .qr, from: fields) } catch {
      throw SeshellError(.invalidQRInputData, error.message)
    }

    let before = state
    let outcome = Result {
      do {
        try enterWiredMode(credential, authorizing: true)
      } catch let error as SeshellError where error.code == .wrongKey || error.code == .keyNotFound {
        throw SeshellError(.authenticationKeyInvalidated, error.message)
      }
      return try run(.qr, fields: fields)
    }
    // A lost card must be the error that the caller sees, and nothing more can be sent to it.
    if case .failure(let error) = outcome, SeshellError(error).isCardLost { throw error }
    let leaving = Result {
      try returnToManagement()
      if case .wired(let previous) = before { try enterWiredMode(previous) }
    }
    let report = try outcome.get()
    try leaving.get()
    return try QRPayment(report, preferring: fields["aid"].flatMap { try? Bytes(hex: $0) })
  }
}
