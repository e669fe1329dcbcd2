import CAPFile
import ISO7816
import Support
import Testing

@testable import JavaCardVM

/// Probe's state is four bytes: CLEAR_ON_RESET, CLEAR_ON_DESELECT, a persistent element and a field.
struct RuntimeTests {
  let bench: Bench
  let probe: AID

  init() throws {
    bench = try Bench("Library", "Probe")
    probe = try testPackage("Probe").appletAIDs[0]
  }

  @Test func transientMemoryIsClearedByItsOwnEvent() throws {
    try bench.send("80100700")
    #expect(try bench.send("80120000") == "070707079000")
    try bench.select(probe)
    #expect(try bench.send("80120000") == "070007079000")
    bench.machine.reset()
    #expect(try bench.send("80120000") == "6999")
    try bench.select(probe)
    #expect(try bench.send("80120000") == "000007079000")
  }

  @Test(arguments: [
    ("00", "9000", "09090909"),  // committed
    ("01", "9000", "09090101"),  // aborted, and the reference to a new object is null
    ("02", "6984", "09090101"),  // left by an exception
    ("03", "6F00", "09090101"),  // left open
    ("04", "9000", "09090901"),  // a non-atomic write stays
    ("05", "6F31", "09090101"),  // nested
    ("06", "6F33", "09090101"),  // the commit buffer fills
    ("07", "6F32", "01010101"),  // commit without begin
  ])
  func aTransactionCoversOnlyAtomicPersistentWrites(ending: String, status: String, state: String) throws {
    try bench.send("80100100")
    #expect(try bench.send("8014\(ending)00") == status)
    #expect(try bench.send("80120000") == state + "9000")
  }

  @Test(
    arguments: zip(
      0..<12, "6F11 6F11 6F13 6F12 6F11 6F50 6F50 6F50 6F00 6F00 6F00 6F11".split(separator: " ")))
  func misuseOfTheAPDUOrTheStackIsAnsweredAndSurvived(how: Int, status: Substring) throws {
    #expect(try bench.send("8018\(UInt8(how).hex)00") == status)
    let reasons = [
      8: "Uncaught java.lang.ArrayIndexOutOfBoundsException at offset", 9: "step limit",
      10: "stack overflowed",
    ]
    if let reason = reasons[how] { #expect(bench.machine.diagnostic?.contains(reason) == true) }
    #expect(try bench.send("80280000") == "00019000")
  }

  @Test func memoryIsFiniteAndComesBackOnRequest() throws {
    let before = bench.machine.availableMemory
    #expect(try bench.send("80160070") == "9000")
    #expect(try bench.send("80160070") == "9000")
    #expect(try bench.send("80160070") == "6F25")
    #expect(try bench.send("80160107") == "9000")
    #expect(try bench.send("80160201") == "6F22")
    #expect(try bench.send("80160301") == "6F21")
    #expect(try bench.send("80160000") == "9000")
    #expect(
      bench.machine.availableMemory
        == MemorySize(persistent: before.persistent - 8, transient: before.transient))
    #expect(try bench.send("80280000") == "00019000")
  }

  @Test func anExtendedCommandArrivesInParts() throws {
    let command = try CommandAPDU(
      cla: 0x80, ins: 0x1A, data: Bytes(repeating: 1, count: 1000), expectedLength: 600)
    let response = try bench.machine.process(command, on: bench.wired)
    #expect(response == ResponseAPDU(data: Bytes(repeating: 0xE8, count: 600), status: .success))
    let echo = try Bench("Echo")
    #expect(try echo.machine.process(command, on: echo.wired).status == .wrongLength)
  }

  @Test func abortingATransactionGivesNoPINTryBack() throws {
    #expect(try bench.send("801C0000", data: [1, 2, 3, 4]) == "00039000")
    #expect(try bench.send("801C0100", data: [1, 2, 3]) == "00029000")
    #expect(try bench.send("801C0100", data: [1, 2, 3, 4]) == "01039000")
    bench.machine.reset()
    try bench.select(probe)
    #expect(try bench.send("801C0200") == "00039000")
    for left in [2, 1, 0] { #expect(try bench.send("801C0100", data: [0]) == "000\(left)9000") }
    #expect(try bench.send("801C0100", data: [1, 2, 3, 4]) == "00009000")
  }

  @Test func onlyWhatChangedIsHandedToStorage() throws {
    _ = bench.machine.takeChanges()
    try bench.send("80120000")
    try bench.send("80100000")
    #expect(bench.machine.takeChanges().isEmpty)
    try bench.send("80280000")
    let changes = bench.machine.takeChanges()
    #expect(changes.objects.count == 1 && changes.content == nil)
  }

  @Test func aRestoredMachineKeepsOnlyPersistentState() throws {
    try bench.send("80100700")
    let restored = try VirtualMachine.restore(
      bench.machine.takeChanges(), memory: Bench.memory, randomness: .system)
    let again = Bench(try #require(restored))
    try again.select(probe)
    #expect(try again.send("80120000") == "000007079000")
    #expect(again.machine.availableMemory == bench.machine.availableMemory)
  }
}
