import Support
import Testing

@testable import Commands

/// One at a time, since a run catches the process's signals.
@Suite(.serialized) struct ProgramTests {
  private static let badge = "1a9b636d-5da5-4aff-8db4-190ee9b98213"

  @Test func resultsAndErrorsGoToTheirOwnStreams() throws {
    let runner = try Runner()
    let good = runner.run("decode", "sw", "6A82")
    #expect(good.code == 0 && good.results.hasPrefix("6A82 ") && good.diagnostics.isEmpty)
    let bad = runner.run("decode", "sw", "6A")
    #expect(bad.code == 2 && bad.results.isEmpty)
    #expect(bad.diagnostics.hasPrefix("error: A status word is two bytes, not 1."))
  }

  @Test func withJSONAnErrorIsAResult() throws {
    let outcome = try Runner().run("--json", "wired", "Nobody")
    let error = try #require(outcome.json()["error"] as? [String: Any])
    #expect(outcome.code == 1 && error["code"] as? String == "credentialDoesNotExist")
  }

  @Test func aClosedOutputStopsTheRunBeforeTheNextCommand() throws {
    let runner = try Runner()
    let outcome = runner.run(
      "-c", "version; virtual create later", results: MemoryDestination(isClosed: true))
    #expect(outcome.code == 1 && outcome.diagnostics.contains("Cannot write to standard output"))
    #expect(!runner.run("virtual", "list").results.contains("later"))
  }

  @Test func deletingNeedsConsentAndTheCommandLineSaysHowToGiveIt() throws {
    let runner = try Runner()
    #expect(runner.run("provision", Self.badge, "--name", "Office").code == 0)
    let refused = runner.run("delete", "Office")
    #expect(refused.code == 1 && refused.diagnostics.contains("Add --yes"))
    #expect(runner.run("list").results.contains("Office"))
    #expect(runner.run("delete", "Office", "--yes").results == "Deleted Office.\n")
    #expect(try runner.run("list", "--json").json()["credentials"] as? [String] == [])
  }

  @Test func anOptionOfOneCommandEndsWithIt() throws {
    let outcome = try Runner().run("-c", "version --json; version")
    let number = ShowVersion.number
    #expect(outcome.results == "{\"ok\":true,\"version\":\"\(number)\"}\nseshell \(number)\n")
  }

  @Test(arguments: ["aes", "AES", "Aes"]) func aChoiceIsTakenInAnyCase(type: String) throws {
    let outcome = try Runner().run("--json", "key", "generate", "site", "--type", type)
    #expect(try outcome.json()["type"] as? String == "aes")
  }

  @Test func aBadValueIsRefusedWithTheChoicesAndIsNotQuoted() throws {
    let outcome = try Runner().run("key", "generate", "site", "--type", "00112233")
    #expect(outcome.code == 2 && outcome.diagnostics.contains("--type takes aes, des, scp, ec or rsa."))
    #expect(!outcome.diagnostics.contains("00112233"))
  }

  @Test func aBadOptionOfTheProgramIsNamedWithoutAllTheOthers() throws {
    #expect(
      try Runner().run("--timeout", "0", "version").diagnostics
        == "error: --timeout takes 0.01 to 86400 seconds.\n")
  }

  @Test func ofAListThatIsGivenTwiceTheLastCounts() throws {
    let outcome = try Runner().run(
      "gp", "delete", "A000000001", "--token", "no hex", "--token", "02", "--yes")
    #expect(outcome.code == 1 && outcome.diagnostics.contains("A000000001"))
  }

  @Test func aReplayedFailureHasTheCommandLinesAdvice() throws {
    let runner = try Runner()
    let script = "raw; let k = key(\"missing\")"
    let recorded = runner.run("--record", runner.path("a.trace"), "-c", script)
    runner.reader = "replay:" + runner.path("a.trace")
    #expect(recorded.diagnostics.contains("`key list`"))
    #expect(runner.run("-c", script).diagnostics.contains("`key list`"))
  }

  @Test func completionComesFromTheOptions() throws {
    let runner = try Runner()
    runner.run("virtual", "create", "spare")
    #expect(runner.run("complete", "--", "gp", "put-keys", "k", "--type", "").results == "aes\ndes\n")
    #expect(runner.run("complete", "--", "virtual", "tear", "--card", "s").results == "spare\n")
    #expect(runner.run("complete", "--", "run", "x", "--junit", "").results == ":files\n")
    #expect(runner.run("complete", "--", "help", "gp", "crs", "a").results == "activate\n")
  }

  @Test func textFromOutsideCannotDriveATerminal() {
    let diagnostics = MemoryDestination()
    Output(results: MemoryDestination(), diagnostics: diagnostics).notice("a\u{1B}[2Jb")
    #expect(diagnostics.text.hasPrefix("note: a") && !diagnostics.text.contains("\u{1B}"))
  }
}
