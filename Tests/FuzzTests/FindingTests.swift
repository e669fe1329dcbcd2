import FuzzTargets
import Support
import Testing

/// Inputs that once trapped, hung or broke a rule.
struct FindingTests {
  private func run(_ name: String, _ input: Bytes) throws -> SeshellError? {
    try #require(FuzzTarget.all.first { $0.name == name }).run(input)
  }

  /// Counting the digits anew for each line would take minutes.
  @Test func anAnswerWrappedOverThousandsOfLinesIsJoinedInOnePass() throws {
    let log =
      "A>> T=1 (4+0000) 00B00000 00\nA<< (16001+2) (9ms) AB\n" + String(repeating: "AB\n", count: 16000)
    #expect(try run("trace", Bytes((log + "9000").utf8)) == nil)
    #expect(try run("trace", Bytes((log + "90").utf8))?.code == .invalidFile)
  }
}
