import CAPFile
import ISO7816
import Support
import TestSupport
import Testing

@testable import VirtualElement

struct SelectionTests {
  static let registry = "A00000015143525300"

  let card: TestCard
  let host: Terminal
  let field: Terminal

  init() throws {
    card = try TestCard()
    (host, field) = try (card.wired, card.field)
  }

  /// Installs Probes that answer with their AID's last byte, so that a test can tell which is selected.
  private func installProbes(_ instances: (aid: String, parameters: String)...) throws {
    try host.provision("Library")
    let probe = try loadFile("Probe")
    try host.load(probe)
    for (aid, parameters) in instances {
      #expect(try host.install(probe, as: aid, parameters: "C900" + parameters) == "009000")
    }
    for (aid, _) in instances where try host.select(aid) == "9000" { try host.send("8010\(aid.suffix(2))00") }
    try host.select("")
  }

  private func selected(on terminal: Terminal) throws -> Substring {
    try terminal.send("80120000").dropFirst(4).prefix(2)
  }

  @Test func aPrefixFindsEachOccurrenceInTurn() throws {
    try installProbes(("F00000000001", ""), ("F00000000002", ""), ("F00000000003", ""), ("F000000000", ""))
    #expect(try host.select("F000000000") == "9000" && selected(on: host) == "00")
    #expect(try host.select("F00000000002") == "9000" && host.send("80220000") == "9000")
    #expect(try host.select("F0000000") == "9000" && selected(on: host) == "01")
    // The second now declines selection, and is passed over.
    #expect(try host.select("F0000000", next: true) == "9000" && selected(on: host) == "03")
    #expect(try host.select("F0000000", next: true) == "9000" && selected(on: host) == "00")
    #expect(try host.select("F0000000", next: true) == "6A82" && selected(on: host) == "00")
    // With no match at all the applet gets the command, and does not know it.
    #expect(try host.select("F000000099") == "6D00")
    #expect(try [host.select("F00000000002"), host.send("00CA0042")] == ["6999", "000000009000"])
  }

  @Test func theFieldGoingKeepsWhatAResetClears() throws {
    try host.provision("Library", "Probe")
    #expect(
      try [host.select(probeAID), host.send("80100700"), host.send("80200000")] == ["9000", "9000", "019000"])
    #expect(try field.select(probeAID) == "6985")
    try host.select("")
    #expect(try [field.select(probeAID), field.send("80200000")] == ["9000", "819000"])
    try field.send("80100800")
    try field.transport.reset()
    #expect(
      try [field.send("80120000"), field.select(probeAID), field.send("80120000")] == [
        "6D00", "9000", "080008089000",
      ])
    try host.transport.reset()
    #expect(
      try [field.send("80120000"), field.select(probeAID), field.send("80120000")] == [
        "6D00", "9000", "000008089000",
      ])
  }

  @Test func theCardResetPrivilegeMakesAnAppletTheDefault() throws {
    let echo = try loadFile("Echo")
    try host.open()
    try host.load(echo)
    #expect(try host.install(echo, privileges: "04") == "009000")
    #expect(try host.install(echo, as: "F000000001", privileges: "04") == "6985")
    try host.transport.reset()
    #expect(try host.raw("8012000000") == "12349000")
  }

  @Test func theRegistryServiceActivatesAndDeactivates() throws {
    let (first, second, wiredOnly) = ("F00000000001", "F00000000002", "F00000000003")
    try installProbes((first, "EF0AA008810100A5038201C0"), (second, ""), (wiredOnly, "EF07A005A503820180"))
    #expect(try [field.select(first), field.select(wiredOnly)] == ["6A82", "6A82"])
    #expect(try field.select("F000000000") == "9000" && selected(on: field) == "02")
    try field.transport.reset()

    #expect(try host.select(Self.registry) == "6F168409\(Self.registry)A5099F08020100800200039000")
    let list = { try host.send("80F24000", "4F005C034F9F70") }
    #expect(try list() == "610D4F06\(first)9F70020700" + "610D4F06\(second)9F70020701" + "9000")
    #expect(
      try [host.send("80F00101", "4F06" + first), host.send("80F00100", "4F06" + second)] == ["9000", "9000"])
    #expect(try [field.select(second), field.select(first)] == ["6A82", "9000"])
    #expect(try host.send("80F24000", "4F009F70020701") == "61144F06\(first)9F70020701800200018101009000")
    #expect(try host.send("80CA00A5") == "A5099F08020100800200059000")

    #expect(try host.send("80F00101", "4F06\(wiredOnly)4F06\(second)") == "610AA1084F06\(wiredOnly)6320")
    #expect(try list() == "610D4F06\(first)9F70020701" + "610D4F06\(second)9F70020701" + "9000")
    #expect(
      try [host.send("80F00180", "4F06" + first), host.send("80F00101"), host.send("80F24000", "4F01AA")] == [
        "6A86", "6A80", "6A88",
      ])
  }

  @Test func lockingDeactivatesForGood() throws {
    try host.provision("Echo")
    #expect(
      try [host.send("80F04080", echoAID), field.select(Self.registry).suffix(4).description] == [
        "9000", "9000",
      ])
    #expect(try field.send("80F00101", "4F08" + echoAID).hasSuffix("6320"))
    #expect(
      try [host.send("80F04000", echoAID), field.select(echoAID), host.select(echoAID)] == [
        "9000", "6A82", "9000",
      ])
  }

  @Test func underT0TheCardAnnouncesItsAnswers() throws {
    let card = try TestCard { $0.transmissionProtocol = .t0 }
    let host = try card.wired
    try host.provision("Library", "Probe", "Echo")
    #expect(try host.transport.atr.contents().protocols == [0])
    #expect(try card.field.transport.atr.contents().protocols == [0, 1])
    #expect(try self.host.transport.atr.contents().protocols == [1])

    try host.select(echoAID)
    #expect(
      try [
        host.raw("8010000003AABBCC00"), host.raw("00C0000004"), host.raw("00C0000002"),
        host.raw("00C0000001"),
      ] == ["6103", "6C03", "AABB6101", "CC9000"])
    #expect(try host.raw("80100000000001AA") == "6700")
    try host.select(probeAID)
    #expect(try host.send("80200000") == "009000")
    // The counter goes up once, though the command is sent twice.
    #expect(
      try [host.raw("8028000000"), host.raw("8028000002"), host.raw("8028000002")] == [
        "6C02", "00019000", "00029000",
      ])
  }
}
