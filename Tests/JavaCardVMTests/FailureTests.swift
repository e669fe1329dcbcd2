import CAPFile
import ISO7816
import Support
import TestSupport
import Testing

@testable import JavaCardVM

struct FailureTests {
  let bench: Bench
  let faulty: CAPFile

  init() throws { (bench, faulty) = try (Bench("Library", "Faulty"), testPackage("Faulty")) }

  /// The frame for the line of Faulty.java that has this mark.
  private func frame(_ method: String, _ mark: String) throws -> String {
    let source = try String(textFile: Fixtures.root + "/Tests/Applets/Faulty/src/Faulty.java", limit: 1 << 20)
    let lines = source.split(separator: "\n", omittingEmptySubsequences: false)
    let index = try #require(lines.firstIndex { $0.hasSuffix("// mark: \(mark)") })
    return "at test.faulty.Faulty.\(method)(Faulty.java:\(index + 1))"
  }

  private func failure(_ how: String, symbols: CAPFile?) throws -> AppletFailure.Explanation {
    #expect(try bench.send("8010\(how)00") == "6F00")
    return try #require(bench.machine.failure).explanation { _ in symbols }
  }

  @Test func anUncaughtExceptionHasItsClassAndStack() throws {
    let found = try failure("00", symbols: faulty)
    #expect(found.summary == "Uncaught java.lang.ArrayIndexOutOfBoundsException" && found.reason == nil)
    #expect(
      try found.stack == [frame("record", "record"), frame("fail", "fail"), frame("process", "process")])
  }

  @Test func withoutSymbolsTheStackHasOffsets() throws {
    let found = try failure("02", symbols: nil)
    #expect(found.stack.count == 2 && found.stack.allSatisfy { $0.hasSuffix("of package F0534553541400") })
    #expect(found.summary.hasSuffix(", a javacard.framework.CardRuntimeException, with reason 0042"))
  }

  @Test func theAPIsMethodsAndReasonsAndTheAppletsClassesAreNamed() throws {
    #expect(
      try failure("01", symbols: faulty).stack.prefix(2) == [
        "at javacard.framework.Util.setShort", frame("fail", "native"),
      ])
    #expect(try failure("02", symbols: faulty).exception == "test.faulty.Faulty$Overdrawn")
    #expect(
      try failure("04", symbols: faulty).summary
        == "Uncaught javacard.framework.TransactionException with reason 0002 (NOT_IN_PROGRESS)")
    #expect(try failure("05", symbols: faulty).summary.hasSuffix("returned with a transaction open"))
  }

  @Test func aFinallyBlockKeepsThePlaceOfTheThrow() throws {
    #expect(
      try failure("03", symbols: faulty).stack == [
        frame("record", "record"), frame("fail", "finally"), frame("process", "process"),
      ])
  }

  @Test func anISOExceptionIsNoFailure() throws {
    #expect(try bench.send("80100600") == "6984" && bench.machine.failure == nil)
  }

  @Test func aStoppedAppletHasAStackToo() throws {
    let found = try failure("07", symbols: faulty)
    #expect(try found.summary.hasSuffix("stack overflowed") && found.stack[5] == frame("fail", "recursion"))
    #expect(try found.stack.last == frame("process", "process"))
  }

  @Test func aFailedInstallHasAStack() throws {
    try bench.machine.deselect(on: bench.wired)
    let refused = try refusal { try bench.install(faulty, as: AID(hex: "F000000001"), parameters: [4]) }
    #expect(refused?.status == .wrongData)
    #expect(try bench.machine.failure?.explanation { _ in faulty }.stack == [frame("install", "install")])
  }

  @Test func aDamagedDebugComponentIsRefusedOrHarmless() throws {
    _ = try failure("00", symbols: nil)
    let (recorded, debug) = try (#require(bench.machine.failure), #require(faulty[.debug]))
    var (generator, refused) = (SeededGenerator(seed: 3), 0)
    for _ in 0..<300 {
      var damaged = debug
      for _ in 0..<4 { damaged[Int.random(in: damaged.indices, using: &generator)] = generator.bytes(1)[0] }
      let file = try CAPFile(loadData: faulty.loadData + CAPFile.Component.debug.framing(damaged))
      if errorCode({ try DebugSymbols(file) }) == .invalidFile { refused += 1 }
      #expect(recorded.explanation { _ in file }.stack.count == 3)
    }
    #expect((30..<300).contains(refused))
  }

  /// Benchmarks/element.py turns times into rates with these counts.
  @Test func theBenchmarksLoopsHaveTheLengthsThatItAssumes() throws {
    let (loops, path) = (try Bench("Loops"), Fixtures.root + "/Tests/Applets/Loops/bytecodes.txt")
    var count = 0
    loops.machine.observer = { _ in count += 1 }
    func bytecodes(_ command: String) throws -> Int {
      count = 0
      #expect(try loops.send(command).hasSuffix("9000"))
      return count
    }
    let lines = try String(textFile: path, limit: 1 << 20).split(separator: "\n").filter { $0.first != "#" }
    #expect(lines.count == 5)
    for words in lines.map({ $0.split(separator: " ") }) {
      let round = try bytecodes("80\(words[0])0002") - bytecodes("80\(words[0])0001")
      #expect(round == Int(words[1]))
    }
  }
}
