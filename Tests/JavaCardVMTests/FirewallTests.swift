import CAPFile
import ISO7816
import Support
import Testing

@testable import JavaCardVM

struct FirewallTests {
  static let client = "F053455354050001"
  static let server = "F053455354040001"

  let bench: Bench

  init() throws { bench = try Bench("Library", "Probe", "Client") }

  @Test func aLibraryClassCanBeExtended() throws {
    // Twice (3 × 10 + 1), the subclass's 1000, and the static 3.
    #expect(try bench.send("80000000") == UInt16(1065).hex + "9000")
  }

  @Test func aShareableInterfaceSwitchesContextAndBack() throws {
    #expect(try bench.send("80000200") == "00059000")
    #expect(try bench.send("80000200") == "000A9000")
    #expect(try bench.send("80000300") == Self.client + Self.server + "9000")
    #expect(try bench.send("80000400") == Self.client + "12349000")
    #expect(try bench.send("80000201") == "6A82")
  }

  /// An array, an interface that is not shareable, a virtual method, CLEAR_ON_DESELECT memory, the caller's
  /// own array in the server's hands, and a cast to the server's class.
  @Test(arguments: 6...11) func nothingElseCrosses(action: Int) throws {
    #expect(try bench.send("8000\(UInt8(action).hex)00") == "6F50")
  }

  @Test func aPackageIsActiveOnTwoChannelsOnlyIfMultiselectable() throws {
    let (client, server) = try (AID(hex: Self.client), AID(hex: Self.server))
    try bench.select(client, on: bench.field)
    #expect(try bench.send("80000100") == "00019000")
    try bench.select(server, on: bench.field)
    #expect(try bench.send("80000100") == "00009000")
    #expect(!bench.machine.canSelect(server, on: bench.wired))
    #expect(try bench.send("80000200") == "6F50")
  }

  @Test func anAppletThatAnotherRefersToCannotBeDeleted() throws {
    let (client, server) = try (AID(hex: Self.client), AID(hex: Self.server))
    try bench.send("80000500")
    try bench.machine.deselect(on: bench.wired)
    #expect(
      try refusal { try bench.machine.deleteApplet(server, on: bench.wired) }?.status
        == .conditionsNotSatisfied)
    try bench.machine.deleteApplet(client, on: bench.wired)
    try bench.machine.deleteApplet(server, on: bench.wired)
    #expect(bench.machine.appletAIDs.isEmpty)
  }

  @Test(arguments: [false, true]) func aStaticFieldHoldsAnAppletUnlessUninstallClearsIt(clears: Bool) throws {
    let server = try AID(hex: Self.server)
    try bench.select(server)
    try bench.send("80240000")
    if clears { try bench.send("80107700") }
    try bench.machine.deselect(on: bench.wired)
    #expect(try (refusal { try bench.machine.deleteApplet(server, on: bench.wired) } == nil) == clears)
  }
}
