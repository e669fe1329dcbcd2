import CAPFile
import GlobalPlatform
import ISO7816
import Support
import TestSupport
import Testing

/// An issuer domain that has been selected, on a card that will give `answers` next.
func selectedDomain(then answers: [String]) throws -> (domain: SecurityDomain, card: ScriptedTransport) {
  let card = ScriptedTransport(["6F0A8408A0000001510000009000"] + answers)
  return (try SecurityDomain(on: CardChannel(card)), card)
}

@Suite struct SecurityDomainTests {
  @Test func aDefaultAppletIsNotTakenForTheIssuerDomain() throws {
    let card = ScriptedTransport(["6F078405D2760000859000", "9000", "6F0A8408A0000000030000009000"])
    #expect(try SecurityDomain(on: CardChannel(card)).aid.description == "A000000003000000")
    let foreign = ScriptedTransport(Array(repeating: "6A82", count: 7))
    #expect(errorCode { try SecurityDomain(on: CardChannel(foreign)) } == .ineligible)
  }

  @Test func identityFallsBackFromCPLCToCINToDiversificationData() throws {
    let blank = "9F7F2A" + String(repeating: "00", count: 42) + "9000"
    #expect(
      try selectedDomain(then: [blank, "450211229000", "4201339000"]).domain.identity().text == "CIN-33-1122")
    let last = try selectedDomain(then: ["6A88", "6A88", "CF0244559000"]).domain.identity()
    #expect((last.text, last.isAnonymous) == ("KDD-4455", false))
    #expect(try selectedDomain(then: [blank, "450200009000", "CF0200009000"]).domain.identity().isAnonymous)
  }

  @Test func loadSendsTheWholeFileInNumberedBlocksThatFitTheCard() throws {
    let path = Fixtures.root + "/Applets/Badge/Badge.cap"
    let cap = try CAPFile(archive: Files.read(path, limit: CAPFile.sizeLimit), name: path)
    let card = ScriptedTransport(
      ["6F108408A000000151000000A5049F6501C89000"] + Array(repeating: "009000", count: 100))
    let domain = try SecurityDomain(on: CardChannel(card))
    try domain.perform(.load(Loading(cap), into: domain.aid))
    #expect(card.sent[1] == "80E602001306F0534553480108A00000015100000000000000")
    let blocks = try card.sent.dropFirst(2).map { try CommandAPDU(bytes: Bytes(hex: $0)) }
    #expect(blocks.flatMap(\.data) == [0xC4, 0x82] + cap.loadData.count.bigEndianBytes(2) + cap.loadData)
    #expect(blocks.map { Int($0.p2) } == Array(blocks.indices))
    #expect(blocks.map(\.p1) == Bytes(repeating: 0, count: blocks.count - 1) + [0x80])
    #expect(blocks.dropLast().allSatisfy { $0.data.count == 0xC8 })
  }

  @Test func aLongGroupingSpansBlocksAndOnlyTheLastEndsTheSequence() throws {
    let (domain, card) = try selectedDomain(then: ["9000", "9000", "9000"])
    try domain.channel.storeData(dgi: 0x0101, value: [0xAA], isEncrypted: true, isLast: false)
    try domain.channel.storeData(
      dgi: 0x0202, value: Bytes(repeating: 0, count: 255), isEncrypted: false, isLast: true)
    #expect(
      card.sent.dropFirst().map { $0.prefix(20) } == [
        "80E2680004010101AA", "80E20801FF0202FF00FF", "80E28802050000000000",
      ])
  }

  @Test func anEndlessRegistryIsCutOff() throws {
    let (domain, _) = try selectedDomain(then: Array(repeating: "6310", count: 2000))
    #expect(errorCode { try domain.status(of: .application) } == .invalidResponse)
  }

  @Test func noiseIsNeverTakenForAWholeRegistry() throws {
    var generator = SeededGenerator(seed: 3)
    for _ in 0..<1000 {
      // The last entry announces more bytes than follow it.
      let noise = [0xE3, 40] + generator.bytes(40).map { $0 & 0x4F } + [0xE3, 0x7F]
      #expect(try !selectedDomain(then: [noise.hex + "9000"]).domain.status(of: .application).isComplete)
    }
  }
}
