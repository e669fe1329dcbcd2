import Cryptography
import Scripting
import Support
import TestSupport
import Testing

/// The language follows what a statement declares, whatever it is called.
struct EffectsTests {
  private static let into = Option.save("")
  private static let from = Option.variable("from", "").declaring { effects, name in
    effects.variablesRead.append(name)
  }
  private static let strict = Option.flag("strict", "").declaring { effects, _ in effects.isTest = true }

  private let interpreter: Interpreter

  init() {
    func failing(_ signature: Signature) -> Statement {
      Statement(signature) { _ in
        return { _ in throw SeshellError(.scriptFailed, "No.") }
      }
    }
    let statements = [
      failing(Signature("copy", ["[TEXT]"], summary: "", options: [Self.into, Self.from, Self.strict])),
      failing(Signature("shout", ["TEXT"], summary: "").showingOperands { invocation in invocation[0] }),
      failing(Signature("abort", summary: "").declaring { effects, _ in effects.flow = .fails }),
      failing(Signature("leave", summary: "").declaring { effects, _ in effects.flow = .exits }),
    ]
    let functions = FunctionTable(randomness: .system, adding: [], stored: [], recorder: nil)
    interpreter = Interpreter(table: StatementTable(statements), functions: functions)
  }

  private func failureOfRunning(_ source: String) -> String? {
    failure { try interpreter.run(Script(source, name: "s")) }?.message
  }

  @Test func theCheckKnowsTheVariablesThatAStatementSetsAndReads() throws {
    try interpreter.check(Script("copy --save a\ncopy --from a"))
    #expect(failureOfRunning("copy --from a") == "s:1: The variable a is not set. Set it with `let`.")
  }

  @Test func anErrorShowsOnlyTheOperandsThatAreDeclaredSafe() {
    #expect(failureOfRunning("copy secret") == "s:1: No. Command: copy …")
    #expect(failureOfRunning("shout hello") == "s:1: No. Command: shout hello")
    #expect(failureOfRunning("abort") == "s:1: No.")
  }

  @Test func onlyATestIsReportedAsOne() {
    var count = 0
    interpreter.onExpectation = { _ in count += 1 }
    _ = failureOfRunning("copy")
    #expect(count == 0)
    _ = failureOfRunning("copy --strict")
    #expect(count == 1)
  }

  @Test func theAnalysisStopsWhereTheScriptWould() throws {
    let analysis = try ScriptAnalysis(Script("if done { leave }\nabort"), by: interpreter)
    func faults(done: Bool) -> [String] {
      analysis.faults(with: ["done": .truth(done)]) { _, _, _ in }.map(\.error.message)
    }
    #expect(analysis.inputs == ["done"])
    #expect(faults(done: true) == [])
    #expect(faults(done: false) == ["No."])
  }
}
