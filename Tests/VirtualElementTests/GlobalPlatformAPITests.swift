import ISO7816
import Support
import TestSupport
import Testing

@testable import VirtualElement

/// `org.globalplatform`, as the applet in Tests/Applets/Steward calls it.
struct GlobalPlatformAPITests {
  static let (first, second) = ("F053455354530001", "F053455354530002")
  static let (yes, no, wrong) = ("00019000", "00009000", "FFFF9000")

  let card: TestCard
  var host: Terminal { get throws { try card.wired } }

  init() throws { card = try TestCard() }

  /// Installs `second` with no privileges and `first` with these, and selects `first`.
  private func install(_ privileges: String, parameters: String = "C900") throws {
    let file = try loadFile("Steward")
    try host.open()
    try host.load(file)
    #expect(try host.install(file, as: Self.second) == "009000")
    #expect(try host.install(file, privileges: privileges, parameters: parameters) == "009000")
    #expect(try host.select(Self.first) == "9000")
  }

  /// The flags active 1, submitted 2, verified 4 and blocked 8, and then the tries left.
  private var pinState: String { get throws { String(try host.send("80100000").dropLast(4)) } }

  @Test func theGlobalPINIsSetAtInstallAndSharedUntilAReset() throws {
    try install("02", parameters: "C9053132333435")
    #expect(try pinState == "0103")
    #expect(try [host.send("80140200", "12345F"), pinState] == [Self.no, "0703"])
    try host.select(Self.second)
    #expect(try pinState == "0703")
    #expect(try [host.send("80160000"), pinState] == [Self.yes, "0103"])
    // Binary data never matches digits. The applet aborts a transaction around each try.
    #expect(try [host.send("80140300", "3132333435"), pinState] == [Self.wrong, "0302"])
    try card.reopen()
    try host.select(Self.second)
    #expect(try pinState == "0102")
    #expect(try [host.send("80140100", "3132333435"), pinState] == [Self.no, "0703"])
    #expect(try [host.send("80181100"), host.send("80180100")] == [Self.yes, Self.no])
  }

  @Test func onlyItsManagerChangesOrUnblocksTheGlobalPIN() throws {
    try install("02")
    #expect(
      try [pinState, host.send("80140100", "31"), host.send("80160100")] == ["0000", Self.wrong, Self.no])
    #expect(
      try [host.send("80120200", "1A"), host.send("80120400", "12"), host.send("80160300")] == [
        Self.no, Self.no, Self.no,
      ])
    #expect(
      try [host.send("80120200", "1234"), pinState, host.send("80160302"), pinState] == [
        Self.yes, "0000", Self.yes, "0102",
      ])
    try host.select(Self.second)
    // A value that is not in a global array is refused, and costs a try.
    #expect(try [host.send("80140201", "1234"), pinState] == ["6F60", "0301"])
    #expect(
      try [host.send("80140200", "1235"), host.send("80140200", "1234"), pinState] == [
        Self.wrong, Self.wrong, "0900",
      ])
    for command in ["80160000", "80160200", "80160305"] { #expect(try host.send(command) == Self.no) }
    #expect(try [host.send("80120200", "99"), pinState] == [Self.no, "0900"])
    try host.select(Self.first)
    #expect(try [host.send("80160200"), host.send("80140100", "31323334")] == [Self.yes, Self.no])
    #expect(try [host.send("80160100"), pinState] == [Self.yes, "0900"])
  }

  @Test func anAppletSeesItsOwnEntryAndOthersByPrivilege() throws {
    try install("000C00")
    try card.reopen()
    try host.select(Self.second)
    #expect(try [host.send("80220000"), host.send("80200000")] == ["07000000\(Self.second)9000", Self.yes])
    #expect(try host.send("80200000", Self.first) == "6A82")
    #expect(
      try [host.send("80261F00"), host.send("80260300"), host.send("80280000")] == [
        Self.yes, Self.no, Self.no,
      ])
    #expect(try host.send("80240000", issuerAID) == Self.yes)
    #expect(try host.send("80240000", Self.first) == Self.no)
    try host.select(Self.first)
    #expect(
      try ["0C", "0D", "0E", "7F"].map { try host.send("8024\($0)00") } == [
        Self.yes, Self.yes, Self.no, Self.no,
      ])
    #expect(try host.send("80200000", Self.second) == Self.no)
    // Global Lock locks and unlocks another applet, and cannot give it a state of its own.
    #expect(try [host.send("80260F00"), host.send("80268000")] == [Self.no, Self.yes])
    #expect(try host.send("80220000") == "9F000000\(Self.second)9000")
    #expect(try [host.send("80260000"), host.send("80220000")] == [Self.yes, "1F000000\(Self.second)9000"])
    try host.select("")
    try host.open()
    #expect(try host.send("80E40000", "4F" + prefixed(Self.second)) == "009000")
    try host.select(Self.first)
    #expect(try host.send("80220000") == "6F60")
  }

  @Test func aPrivilegedAppletLocksAndTerminatesTheCard() throws {
    try install("18")
    #expect(try host.send("80280000") == Self.no, "Only a secured card can be locked.")
    try host.select("")
    try host.open()
    for state in ["07", "0F"] { #expect(try host.send("80F080" + state) == "9000") }
    try host.select(Self.second)
    #expect(try [host.send("80280000"), host.send("80280100")] == [Self.no, Self.no])
    try host.select(Self.first)
    #expect(try [host.send("80280000"), host.select(Self.second)] == [Self.yes, "6A81"])
    #expect(try [host.send("80280100"), host.send("80100000")] == [Self.yes, "6A81"])
  }

  @Test func theDefaultAppletSetsTheHistoricalBytesOfTheNextATR() throws {
    try install("04")
    let (old, field) = try (host.transport.atr, card.field.transport.atr)
    #expect(
      try [host.send("802C0000", Bytes(1...16).hex), host.send("802C0000", "4A4B")] == [Self.no, Self.yes])
    try host.select(Self.second)
    #expect(try host.send("802C0000", "00") == Self.no)
    #expect(try host.transport.atr == old)
    try host.transport.reset()
    #expect(try host.transport.atr.contents().historicalBytes == [0x4A, 0x4B])
    try card.reopen()
    #expect(
      try [host.transport.atr.description, card.field.transport.atr.description] == [
        "3B82014A4B82", field.description,
      ])
  }

  @Test func globalServicesAreFoundByNameOrByServer() throws {
    try install("000100", parameters: "C900EF06CB04A0008201")
    #expect(
      try ["A001", "A001", "A000", "8201", "8202"].map { try host.send("8030" + $0) } == [
        "9000", "6985", "6985", "9000", "6985",
      ])
    try card.reopen()
    try host.select(Self.second)
    #expect(try [host.send("8030A002"), host.send("8032A001")] == ["6985", "6985"])
    #expect(
      try ["A001", "A000", "A002", "8211", "8300"].map { try host.send("8034" + $0) } == [
        Self.yes, Self.yes, Self.no, Self.yes, Self.no,
      ])
    #expect(
      try [host.send("8034A002", Self.first), host.send("8034A100", Self.first)] == [Self.yes, Self.no])
    #expect(try host.send("80180100") == Self.yes)
    try host.select(Self.first)
    #expect(try host.send("80360000") == "82019000")
    #expect(try [host.send("8032A001"), host.send("8034A001")] == ["9000", Self.no])
  }

  /// The selected applet's life cycle, and then the field that it sets with it.
  private var stateAndField: String {
    get throws { try String(host.send("80220000").prefix(2) + host.send("80360000").prefix(4)) }
  }

  @Test func anAbortUndoesChangesToTheRegistryButGivesNoTryBack() throws {
    try install("060100", parameters: "C9023132EF04CB02A000")
    let atr = try host.transport.atr
    #expect(try [host.send("902A0F1F", "39"), stateAndField, pinState] == [Self.yes, "070000", "0302"])
    #expect(try [host.send("9030A001"), host.send("8034A001")] == ["9000", Self.no])
    #expect(try [host.send("90268000"), host.send("902C0000", "4A")] == [Self.yes, Self.yes])
    try card.reopen()
    #expect(try host.transport.atr == atr && host.select(Self.first) == "9000")
    #expect(try [host.send("A02A0F1F"), stateAndField] == [Self.yes, "1F0F1F"])
  }

  @Test func anAbortUndoesTheCardsTermination() throws {
    try install("08")
    #expect(try [host.send("90280100"), stateAndField] == [Self.yes, "070000"])
  }

  /// The writes are the field, the life cycle and then the commit, or else a second life cycle.
  @Test(arguments: [
    ("A02A0F00", 2, "070000"), ("A02A0F00", 3, "070000"), ("802A0F00", 2, "070F00"),
    ("802A0F1F", 3, "0F0F1F"),
  ])
  func aPowerCutCanPartALifeCycleFromTheDataOnlyOutsideATransaction(command: String, write: Int, left: String)
    throws
  {
    try install("00")
    try card.element.cutPower(atWrite: write)
    #expect(errorCode { try host.raw(command) } == .powerCut)
    #expect(try [host.select(Self.first), stateAndField] == ["9000", left])
  }

  @Test func anAppletRaisesTheSecurityLevelButNeverLowersItBelowTheSessions() throws {
    try install("00")
    #expect(try host.send("80400100") == "6985")
    #expect(try host.open(level: 0x01) == "9000")
    #expect(
      try ["00", "02", "03", "81"].map { try host.send("8040\($0)00") } == [
        "6985", "6985", "839000", "819000",
      ])
    #expect(try host.send("80400300") == "839000")
    #expect(try host.send("80400300", Bytes(1...16).hex) == "6982", "The data is not encrypted.")
  }
}
