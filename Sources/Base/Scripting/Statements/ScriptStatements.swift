import Support

/// The statements that need no card.
package enum ScriptStatements {
  package static var all: [Statement] { [print, export, fail, exit] }

  private static var print: Statement {
    Statement(
      Signature("print", ["[TEXT...]"], summary: "Print a line", example: "print \"The card said ${data}\"")
        .declaring { effects, _ in effects.placeInBatch = .anywhere }
    ) { invocation in
      let text = invocation.operands.map(\.text).joined(separator: " ")
      return { interpreter in
        interpreter.publish(
          Report(["text": .text(text)], lines: [text], events: [.printed(text)]), keeping: \.lines)
      }
    }
  }

  private static var export: Statement {
    Statement(
      Signature(
        "export", ["NAME=VALUE..."], summary: "Add fields to the script's JSON result",
        example: "export serial=${data}"
      ).declaring { effects, _ in effects.exporter = .script }
    ) { invocation in
      var report = Report()
      report.fields = try invocation.assignments().map { ($0.name, .text($0.value.text)) }
      guard !report.fields.contains(where: { $0.name == "ok" || $0.name == "error" }) else {
        throw invocation.signature.misuse("The names ok and error are taken.")
      }
      return { [report] interpreter in interpreter.publish(report, keeping: \.fields) }
    }
  }

  private static var exit: Statement {
    Statement(Signature("exit", summary: "End the script or the shell; Ctrl-D ends the shell too")) { _ in
      { interpreter in
        interpreter.hasExited = true
        return Report()
      }
    }
  }

  private static let wrongKey = Option.flag("wrong-key", "Report it as a wrong key, with exit code 4")
  private static let badInput = Option.flag(
    "bad-input", "Report it as bad input, with exit code 2; for use before anything is sent")

  private static var fail: Statement {
    let signature = Signature(
      "fail", ["MESSAGE..."], summary: "Stop with an error", options: [wrongKey, badInput]
    ).declaring { effects, _ in effects.placeInBatch = .anywhere }
    return Statement(signature) { invocation in
      let message = invocation.operands.map(\.text).joined(separator: " ")
      let code: ErrorCode =
        if invocation.has(wrongKey) {
          .wrongKey
        } else if invocation.has(badInput) {
          .invalidInput
        } else {
          .expectationFailed
        }
      return { _ in throw SeshellError(code, message) }
    }
  }
}
