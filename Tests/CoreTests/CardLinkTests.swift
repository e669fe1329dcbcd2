import ISO7816
import Support
import TestSupport
import Testing

@Suite struct CardLinkTests {
  private func send(_ hex: String, to card: ScriptedTransport) throws -> String {
    try CardLink(card).transmit(CommandAPDU(bytes: Bytes(hex: hex))).bytes.hex
  }

  @Test func waitingDataIsFetchedOnTheSameChannelWithoutSecureMessaging() throws {
    let card = ScriptedTransport(["6100", "AABB6101", "CC6310"])
    #expect(try send("85F2400001AA00", to: card) == "AABBCC6310")
    #expect(card.sent.dropFirst() == ["01C0000000", "01C0000001"])
  }

  @Test func aWrongLeIsCorrectedOnce() throws {
    let card = ScriptedTransport(["6C02", "6C03"])
    #expect(try send("80CA006600", to: card) == "6C03")
    #expect(card.sent == ["80CA006600", "80CA006602"])
  }

  @Test(arguments: ["6110", String(repeating: "AA", count: 256) + "6100"])
  func endlessDataIsCutOff(answer: String) {
    let card = ScriptedTransport(Array(repeating: answer, count: 1000))
    #expect(errorCode { try send("80CA006600", to: card) } == .transportFailure)
    #expect(card.sent.count < 300)
  }

  @Test func onlyALostWriteHasAnUnknownOutcome() {
    #expect(failure { try send("80E4000000", to: ScriptedTransport([""])) }?.isOutcomeUnknown == true)
    #expect(failure { try send("80CA006600", to: ScriptedTransport([""])) }?.isOutcomeUnknown == false)
  }

  @Test func anExtendedAPDUIsNotSentUnderT0() {
    let card = ScriptedTransport(["9000"])
    card.transmissionProtocol = .t0
    #expect(errorCode { try send("00B00000000000", to: card) } == .commandNotSupported)
    #expect(card.sent.isEmpty)
  }

  @Test func underT0LeIsLeftOffBesideDataUnlessTheCardInsists() throws {
    let card = ScriptedTransport(["6D00", "6D00", "9000", "9000"])
    card.transmissionProtocol = .t0
    let link = CardLink(card)
    for command in ["80E4000001AA00", "8050000001AA00", "80E4000001AA00"] {
      _ = try link.transmit(CommandAPDU(bytes: Bytes(hex: command)))
    }
    #expect(card.sent == ["80E4000001AA", "8050000001AA", "8050000001AA00", "80E4000001AA00"])
  }

  @Test func exclusiveUseNests() throws {
    let card = ScriptedTransport([])
    let link = CardLink(card)
    try link.exclusively {
      try link.exclusively {}
      #expect(card.isExclusive)
    }
    #expect(!card.isExclusive)
  }
}
