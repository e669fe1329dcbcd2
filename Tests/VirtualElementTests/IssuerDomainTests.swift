import CAPFile
import Cryptography
import ISO7816
import Support
import TestSupport
import Testing

@testable import VirtualElement

struct IssuerDomainTests {
  static let fci = "6F108408A000000151000000A5049F6501FF9000"

  let card: TestCard
  let host: Terminal
  let echo: CAPFile

  init() throws {
    card = try TestCard { $0.hasContactlessRegistry = false }
    host = try card.wired
    echo = try loadFile("Echo")
  }

  @Test(arguments: [
    ("00A4040000", fci), ("00A4040005A000000151", fci), ("00A4040C08A000000151000000", "9000"),
    ("00A4040005A00000000300", "6A82"), ("00A4040009A0000001514352530000", "6A82"),
    ("80CA004200", "4204000000009000"), ("00CA004200", "000000009000"), ("80CA00C100", "6A88"),
    (
      "80CA006700",
      "6733A009800103810160820107A006800102810115" + "8103FFFFF082031E9F30830401020304"
        + "8502FF0286013C8702FF0288030001029000"
    ),
    (
      "00CA006600",
      "732E06072A864886FC6B01600B06092A864886FC6B020203630906072A864886FC6B03640B06092A864886FC6B0403609000"
    ),
    ("0070000001", "019000"), ("81CA004200", "6881"), ("40A4040000", "6881"), ("A0CA006600", "6E00"),
    ("8012000000", "6D00"), ("C0CA006600", "6E00"), ("E4CA006600", "6E00"), ("21CA006600", "6E00"),
    ("80CA00", "6700"), ("80E200000501", "6700"), ("84CA0066080102030405060708", "6982"),
  ])
  func answersWithoutAChannel(command: String, answer: String) throws {
    #expect(try host.raw(command) == answer)
  }

  @Test func aLoadIsCheckedAndAFailedOneLeavesNothing() throws {
    try host.open()
    let before = try host.freeMemory()
    let begin = prefixed(echo.packageAID.description) + "00000000"
    #expect(try host.send("80E88000", "C400") == "6985")
    #expect(try host.load(echo, hash: Bytes(repeating: 0, count: 32)) == "6985")
    #expect(try host.load(echo, as: "F000000001") == "6A80")
    #expect(try host.load(loadFile("Probe")) == "6438")
    #expect(card.diagnostic.contains("F0534553540300"))
    #expect(try host.send("80E60200", prefixed("F000000001") + prefixed("F000000002") + "000000") == "6A88")
    #expect(try host.send("80E60200", String(begin.dropLast(2))) == "6A80")
    #expect(
      try [host.send("80E60200", begin), host.send("80E80001", "C4"), host.send("80E80000", "C4")] == [
        "009000", "6A86", "6985",
      ])
    #expect(
      try [host.send("80E60200", begin), host.freeMemory(), host.send("80E80000", "C4")] == [
        "009000", before, "6985",
      ])
    #expect(try [host.send("80E60200", begin), host.send("80E88000", "C403010203")] == ["009000", "6A80"])
    #expect(try [host.freeMemory(), host.send("80F22002", "4F01F0")] == [before, "6A88"])
    #expect(try host.load(echo, hash: Digest.sha256.hash(echo.loadData)) == "009000")
    #expect(try host.load(echo) == "6985")
  }

  @Test func installIsCheckedAndDeleteGivesTheMemoryBack() throws {
    try host.open()
    let before = try host.freeMemory()
    #expect(try host.install(echo) == "6A88")
    try host.load(echo)
    #expect(try host.install(echo, parameters: "") == "6A80")
    #expect(try host.install(echo, privileges: "80") == "6A80")
    #expect(try host.install(echo, parameters: "C900EF0AA008810100A5038201C0") == "6A80")
    #expect(try host.install(echo, as: "A000000151000000") == "6985")
    #expect(try [host.install(echo, p1: "04"), host.install(echo)] == ["009000", "6985"])
    #expect(try card.field.select(echoAID) == "6A82")
    let makeSelectable = "0000" + prefixed(echoAID) + "01000000"
    #expect(
      try [host.send("80E60800", makeSelectable), host.send("80E60800", makeSelectable)] == [
        "009000", "6985",
      ])
    #expect(try card.field.select(echoAID) == "9000")

    let package = "4F" + prefixed(echo.packageAID.description)
    #expect(try host.send("80E40080", package) == "6985")
    try card.field.transport.reset()
    #expect(try host.send("80E40000", package) == "6985")
    #expect(try host.send("80E40000", "4F08A000000151000000") == "6985")
    #expect(try [host.send("80E40080", package), host.send("80E40080", package)] == ["009000", "6A88"])
    #expect(try [host.freeMemory(), host.send("80F24002", "4F00")] == [before, "6A88"])
  }

  @Test func aFullCardAnswers6A84() throws {
    let small = try TestCard { $0.persistentMemory = 400 }
    let host = try small.wired
    try host.provision("Echo")
    #expect(try host.load(loadFile("Language")) == "6A84")
    let answers = try (0..<UInt8(6)).map { try host.install(echo, as: "F0000000" + $0.hex) }
    #expect(answers.first == "009000" && answers.last == "6A84")
  }

  @Test func getStatusHasBothFormsSearchAndTagLists() throws {
    try host.provision("Echo")
    let (package, domain) = ("07F0534553540100", "CC08A000000151000000")
    #expect(
      try host.send("80F24002", "4F00") == "E3264F08\(echoAID)9F700107C503000000C4\(package)\(domain)9000")
    #expect(
      try host.send("80F21002", "4F01F0") == "E3254F\(package)9F700101CE0201028408\(echoAID)\(domain)9000")
    #expect(try host.send("80F22002", "4F01F05C034F9F70") == "E30D4F\(package)9F7001019000")
    #expect(try host.send("80F24000", "4F03F05345") == "08\(echoAID)07009000")
    #expect(try host.send("80F21000", "4F01F0") == "\(package)01000108\(echoAID)9000")
    #expect(try host.send("80F24002", "4F01A0") == "6A88")
    #expect(
      try [host.send("80F24002"), host.send("80F24003", "4F00"), host.send("80F20802", "4F00")] == [
        "6A80", "6A86", "6A86",
      ])
  }

  @Test(arguments: [TransmissionProtocol.t0, .t1]) func getStatusComesInPages(over link: TransmissionProtocol)
    throws
  {
    let card = try TestCard { $0.transmissionProtocol = link }
    let host = try card.wired
    try host.provision("Echo", level: 0x33)
    let aids = (0..<UInt8(20)).map { "F0000000" + $0.hex }
    for aid in aids { try host.install(echo, as: aid) }
    var pages = [try host.send("80F24002", "4F02F000")]
    while pages.last?.hasSuffix("6310") == true { pages.append(try host.send("80F24003", "4F02F000")) }
    let listed = try pages.flatMap { try TLV.parse(Bytes(hex: $0.dropLast(4))) }.map {
      TLV.find(0x4F, in: $0.value)?.hex
    }
    #expect(pages.count == 4 && listed == aids)
  }

  @Test func lifeCyclesAreEnforced() throws {
    try host.provision("Library", "Probe")
    #expect(try [host.send("80F04080", probeAID), host.send("80F04080", probeAID)] == ["9000", "6985"])
    #expect(try card.field.select(probeAID) == "6A82")
    #expect(try [host.send("80F04000", probeAID), card.field.select(probeAID)] == ["9000", "9000"])
    #expect(try [card.field.send("80260F00"), card.field.send("80260100")] == ["010F019000", "000F019000"])

    #expect(
      try ["0F", "07", "0F", "01"].map { try host.send("80F080" + $0) } == ["6985", "9000", "9000", "6985"])
    try host.open(level: 0)
    #expect(try host.send("80F24002", "4F00") == "6982")
    try host.open()
    #expect(try [host.send("80F0807F"), host.load(echo)] == ["9000", "6A81"])
    #expect(
      try [card.field.select(probeAID), card.field.select("").suffix(4).description] == ["6A81", "6283"])
    #expect(
      try [host.send("80F0800F"), host.load(echo), host.send("80F080FF")] == ["9000", "009000", "9000"])
    try host.transport.reset()
    #expect(
      try [host.select(probeAID), host.open(), host.send("00CA0042")] == ["6A81", "6A81", "000000009000"])
  }

  @Test func storeDataGoesToTheDomainOrToAnApplet() throws {
    try host.provision("Library", "Probe", "Echo")
    #expect(try [host.send("80E20000", "420111"), host.send("80E28002", "450122")] == ["9000", "6A86"])
    #expect(
      try [host.send("80E28800", "007003450122"), host.send("80E28000", "420133 990100")] == ["9000", "6A80"])
    #expect(try [host.send("00CA0042"), host.send("00CA0045")] == ["119000", "229000"])

    #expect(try host.send("80E62000", "0000" + prefixed(echoAID) + "000000") == "6985")
    #expect(try host.send("80E62000", "0000" + prefixed(probeAID) + "000000") == "009000")
    #expect(try [host.send("80E20100", "AA"), host.send("80E28101", "BB")] == ["009000", "AA9000"])
    #expect(try host.send("80E28000", "CC") == "6A80")
  }

  @Test func randomCommandsNeverTrap() throws {
    var generator = SeededGenerator(seed: 3)
    try host.provision("Echo", level: 0)
    let seeds = try [
      "80E60C00"
        + [echo.packageAID.description, echoAID, "F000000001", "00", "C90100EF02C700", ""].map(prefixed)
        .joined(),
      "80E60200 05F000000002 0000 06EF04C6020010 00", "80F24002 4F00 5C034F9F70", "80E40000 4F05F000000001",
      "80D80081 01 881110" + Bytes(repeating: 7, count: 16).hex + "03010203", "80E28800 0070 03420111",
      "80E88000 C40101", "80F10013 01F00100", "80D80001 73 A10101 A00103 00", "80D80011 01 B10101 F00100 00",
      "80E29000 A60483021301 BF21023000", "802A0110 3003020101", "80F06080 F000000003",
      "80E60C00" + fields("A0000001515350", "A000000151535041", "F000000003", "80", "C900", ""),
      "80E64000" + fields("F000000003", "", "F000000001", "02", "EF06A104A0024F00", ""),
    ].map { try Bytes(hex: $0) }
    var statuses: Set<Substring> = []
    for round in 0..<2000 {
      var bytes = seeds[round % seeds.count]
      bytes[Int.random(in: 2..<bytes.count, using: &generator)] =
        generator.bytes(1)[0] >> (generator.next() % 8)
      bytes.removeLast(generator.next() % 4 == 0 ? Int.random(in: 0...bytes.count - 4, using: &generator) : 0)
      statuses.insert(try host.send(bytes.prefix(4).hex, bytes.dropFirst(4).hex).suffix(4))
    }
    #expect(statuses.isSuperset(of: ["9000", "6A80", "6A86", "6A88", "6985"]))
    #expect(try [host.select(echoAID), host.send("80120000")] == ["9000", "12349000"])
  }
}
