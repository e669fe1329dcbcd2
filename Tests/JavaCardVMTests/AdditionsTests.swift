import CAPFile
import Cryptography
import ISO7816
import Support
import Testing

@testable import JavaCardVM

/// What cref is too old for. The answers follow from the API's contract.
struct AdditionsTests {
  let bench: Bench

  init() throws { bench = try Bench("Additions") }

  private func answers(_ commands: String) throws -> String {
    try commands.split(separator: " ").map { try bench.send("80\($0)").prefix(4) }.joined(separator: " ")
  }

  // A PIN's state is its flag, and then a digit each for its limit and its tries.

  @Test func theBuilderMakesEachKindOfPIN() throws {
    #expect(try answers("000100 000200 000300 000000 000400") == "0003 0033 0033 6F61 6F61")
    #expect(try answers("000100 020400 040100 040000") == "0003 0003 0002 0103")
  }

  @Test func limitAndTriesCanBeSetAndTakePartInATransaction() throws {
    #expect(try answers("000200 020400 040000 060500 040000 080200") == "0033 0033 0133 0055 0155 0052")
    #expect(try answers("060000 080600 08FF00 020500") == "6F61 6F61 6F61 6F61")
    #expect(try answers("060901 080501 040101 080000 040000") == "0052 0052 0051 0050 0050")
  }

  @Test func aPredecrementPINTakesOneCheckForEachDecrement() throws {
    #expect(try answers("000300 020400 040000 0A0000 040100 040000") == "0033 0033 6F62 0032 0032 6F62")
    // An abort gives no try back, and the last try counts.
    #expect(try answers("0A0001 0A0000 040000") == "0031 0030 0133")
    #expect(try answers("0A0000 080100 040000") == "0032 0031 6F62")
    #expect(try answers("0A0000 040100 0A0000 040000") == "0030 0030 0030 0030")
    #expect(try answers("080300 0A0000") == "0033 0032")
    bench.machine.reset()
    try bench.select(testPackage("Additions").appletAIDs[0])
    #expect(try answers("040000") == "6F62")
  }

  @Test func aGlobalArrayIsTransientAndCannotBeKept() throws {
    #expect(try answers("200101 200201 200301 200401 200501") == "0101 0201 0301 0401 0501")
    #expect(try answers("200601 2002FF 220201") == "6F21 6F00 6F50")
  }

  @Test func sensitiveArraysAreToldFromOthersAlsoAfterStoring() throws {
    #expect(try answers("240101 240302 240500 240600 240203 240200") == "0101 0302 0500 6F21 6F21 0200")
    #expect(try answers("260000 260002 260100 260101 260102 260200") == "0001 0001 0000 6F21 6F21 6F00")
    #expect(try answers("280700 280001 260001 280000") == "0700 0700 0003 0000")
    let again = Bench(
      try #require(
        try VirtualMachine.restore(bench.machine.takeChanges(), memory: Bench.memory, randomness: .system)))
    try again.select(testPackage("Additions").appletAIDs[0])
    #expect(try again.send("80260000") == "00019000")
  }

  @Test func freeMemoryIsToldBeyondAShort() throws {
    let low = try answers("2A0002")
    #expect(bench.machine.availableMemory.persistent > Int16.max)
    #expect(try low == UInt16(bench.machine.availableMemory.persistent).hex && answers("2A0001") == "0000")
    #expect(try answers("2A0301") == "6F21")
  }

  /// The channel, and then bits for valid, interindustry, chaining and secure messaging.
  @Test func classBytesAreRead() throws {
    #expect(
      try answers("2C0000 2C1F00 2C8400 2C6100 2CD200 2C3D00 2CFF00") == "000C 030F 0009 050D 060A 0004 0000")
  }

  @Test func dataThatWasNotAskedForIsInTheBufferOnlyUnderT1() throws {
    #expect(try bench.send("80320000", data: [0xCA, 0xFE]) == "CAFE9000" && answers("320000") == "0000")
    let t0 = Channel(
      identifier: 0, isContactless: false, transmissionProtocol: .t0, services: bench.wired.services)
    #expect(try bench.send("80320000", data: [0xCA, 0xFE], on: t0) == "00009000")
  }

  @Test func reselectionAndTheVersionAreTold() throws {
    #expect(try answers("2E0000 300000") == "0001 0300")
    try bench.select(testPackage("Additions").appletAIDs[0])
    #expect(try answers("2E0000") == "0101")
  }
}
