import CAPFile
import Cryptography
import ISO7816
import Support
import Testing

@testable import VirtualElement

struct SupplementaryDomainTests {
  let card: TestCard
  let echo: CAPFile
  var host: Terminal { get throws { try card.wired } }

  init() throws { (card, echo) = try (TestCard(), loadFile("Echo")) }

  @Test func aDomainBorrowsKeysUntilItHasItsOwn() throws {
    try host.provision("Echo")
    #expect(try host.status(0x84, of: "A0000001515350", p1: "10") == "A000000151535041")
    #expect(try host.installDomain() == "009000")
    #expect(try [host.status(0x9F70, of: domainAID), host.status(0xC5, of: domainAID)] == ["07", "808000"])
    #expect(try host.extradite(echoAID, to: domainAID) == "6985")
    let issuerData = try host.send("00CA00CF")
    try host.enter(domainAID)
    #expect(try host.send("00CA00CF") == "00D0" + issuerData.dropFirst(4))
    let field = try keyField(SymmetricKey(.aes, Secret(domainKey)))
    #expect(try host.send("80D80081", "01" + field + field + field).hasSuffix("9000"))
    try card.reopen()
    #expect(
      try [host.open(), host.select(domainAID).suffix(4).description, host.open()] == [
        "9000", "9000", "6300",
      ])
    try host.enter(domainAID, key: domainKey)
    #expect(try host.send("80F24000", "4F00") == "05\(domainAID)0F809000")
    #expect(try [host.load(loadFile("Library")), host.send("80F08007")] == ["6985", "6985"])
    #expect(try [host.send("80E28000", "450122"), host.send("00CA0045")] == ["9000", "229000"])
    #expect(
      try [host.send("80E40000", "D20101"), host.select(domainAID).suffix(4).description, host.open()] == [
        "009000", "9000", "6A88",
      ])
  }

  @Test func anAppletUsesItsDomainsKeysAndKeepsItAlive() throws {
    try host.provision("Library", "Probe")
    try host.makeDomain()
    #expect(try host.extradite(probeAID, to: domainAID) == "009000")
    let personalize = fields("", "", probeAID, "", "", "")
    #expect(
      try [host.send("80E40000", "4F05" + domainAID), host.send("80E62000", personalize)] == ["6985", "6985"])
    try card.reopen()
    try host.enter(probeAID, key: domainKey)
    try host.enter(domainAID, key: domainKey)
    #expect(try [host.send("80E62000", personalize), host.send("80E28100", "AA")] == ["009000", "009000"])
    try host.enter(issuerAID)
    #expect(try [host.send("80F06080", domainAID), host.status(0x9F70, of: probeAID)] == ["9000", "87"])
    #expect(try [card.field.select(domainAID), host.send("80F06000", domainAID)] == ["6A82", "9000"])
    #expect(
      try [host.extradite(probeAID, to: issuerAID), host.send("80E40000", "4F05" + domainAID)] == [
        "009000", "009000",
      ])
    try card.reopen()
    #expect(try host.select(domainAID) == "6A82")
  }

  @Test func authorizedManagementReachesOnlyItsOwnContent() throws {
    try host.provision("Library")
    try host.makeDomain(privileges: "804000")
    try host.enter(domainAID, key: domainKey)
    #expect(
      try [host.load(echo), host.install(echo), host.status(0xCC, of: echoAID)] == [
        "009000", "009000", domainAID,
      ])
    #expect(try host.send("80E40000", "4F07F0534553540300") == "6985")
    #expect(
      try [host.installDomain("F0000000D1"), host.status(0xCC, of: "F0000000D1")] == ["009000", domainAID])
    #expect(try host.extradite(domainAID, to: domainAID) == "6985")
    try host.enter(issuerAID)
    #expect(
      try [host.extradite(domainAID, to: domainAID), host.extradite(echoAID, to: issuerAID)] == [
        "009000", "6985",
      ])
    #expect(try host.send("80E40080", "4F" + prefixed(echo.packageAID.description)) == "009000")
  }

  @Test func privilegesAreCheckedAndUpdated() throws {
    try host.provision("Echo")
    #expect(try host.status(0xC5, of: issuerAID, p1: "80") == "9EFE80")
    #expect(
      try ["00", "A04000", "A02000", "81"].map { try host.installDomain(privileges: $0) } == [
        "6A80", "6A80", "6A80", "6A80",
      ])
    #expect(try host.send("80E64000", fields("", "", echoAID, "1E9F10", "", "")) == "009000")
    #expect(
      try [host.status(0xC5, of: echoAID), host.status(0xC5, of: issuerAID, p1: "80")] == [
        "1E9F10", "9AFC80",
      ])
    #expect(
      try [host.send("80E64000", fields("", "", echoAID, "80", "", "")), host.send("80F04080", echoAID)] == [
        "6A80", "6985",
      ])
    for state in ["07", "0F", "7F"] { #expect(try host.send("80F080" + state) == "9000") }
    #expect(try [card.field.select(issuerAID), card.field.select(echoAID)] == ["6A81", "9000"])
  }

  @Test func aKeySetsTypeDecidesItsProtocol() throws {
    let card = try TestCard { $0.secureChannel = .scp02 }
    let (host, key) = try (card.wired, SymmetricKey(.aes, Secret(domainKey)))
    let dek = try host.openSCP02(level: 0).key(0x81)
    let field = try "881110" + dek.encrypt(domainKey, .ecb).hex + "03" + key.checkValue().hex
    #expect(try host.send("80D80081", "30" + field + field + field).hasSuffix("9000"))
    #expect(try host.open(key: domainKey, version: 0x30) == "9000")
  }

  @Test func eachLogicalChannelHasItsOwnSelectionAndSession() throws {
    try host.provision("Echo", "Library", "Client")
    #expect(try (0..<4).map { _ in try host.raw("0070000001") } == ["019000", "029000", "039000", "6A81"])
    let (first, second) = try (
      Terminal(host.transport, logicalChannel: 1), Terminal(host.transport, logicalChannel: 2)
    )
    #expect(try [first.send("80F28000", "4F00"), first.open(level: 0x33)] == ["6982", "9000"])
    #expect(try [first.status(0x9F70, of: echoAID), host.status(0x9F70, of: echoAID)] == ["07", "07"])
    #expect(
      try [first.select(echoAID), second.select(echoAID), first.send("80120000")] == [
        "9000", "6985", "12349000",
      ])
    #expect(
      try [host.raw("00708003"), host.raw("00708003"), host.raw("0170000001")] == ["9000", "6200", "6985"])
    #expect(
      try [host.raw("00708001"), first.send("80120000"), second.select(echoAID)] == ["9000", "6881", "9000"])
    let client = try loadFile("Client").appletAIDs[0].description
    #expect(try [first.select(client), second.select(client)] == ["9000", "9000"])
    try host.transport.reset()
    #expect(try second.send("80CA0042") == "6881")
  }

  @Test func membersFollowTheirHead() throws {
    let (head, early, late, stranger) = ("F000000001", "F000000002", "F000000003", "F000000004")
    func group(_ tag: String, _ aids: String...) -> String {
      "C900EF" + prefixed("A1" + prefixed(tag + prefixed(aids.map { "4F05" + $0 }.joined())))
    }
    func state(_ aid: String) throws -> String { try card.field.send("80F24000", "4F05\(aid)5C049F70A2A3") }
    try host.open()
    try host.load(echo)
    #expect(try host.install(echo, as: early, parameters: group("A0", head)) == "009000")
    #expect(try host.install(echo, as: head, parameters: group("A1", early, late)) == "009000")
    #expect(
      try [late, stranger].map { try host.install(echo, as: $0, parameters: group("A0", head)) } == [
        "009000", "6985",
      ])
    try card.reopen()
    try card.field.select("A00000015143525300")
    #expect(try state(head) == "61159F70020701A30E4F05\(early)4F05\(late)9000")
    #expect(try card.field.send("80F00100", "4F05" + late) == "6109A1074F05\(late)6320")
    #expect(
      try [card.field.send("80F00100", "4F05" + head), state(late)] == [
        "9000", "610E9F70020700A2074F05\(head)9000",
      ])
    #expect(
      try [card.field.send("80F00101", "4F05" + head), state(early)] == [
        "9000", "610E9F70020701A2074F05\(head)9000",
      ])
    try host.open()
    #expect(try [host.send("80E40000", "4F05" + head), state(late)] == ["009000", "61059F700207009000"])
  }
}
