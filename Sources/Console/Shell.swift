import Commands
import Scripting
import Support

/// The interactive shell.
package struct Shell {
  private let program: Program
  private let editor: LineEditor
  private let history: History

  /// Reads and runs lines until Ctrl-D or `exit`. A failed command is shown, and the shell goes on.
  package static func run(_ program: Program) {
    Shell(
      program: program, editor: LineEditor(complete: program.completions),
      history: History(path: program.historyPath, warn: program.notice)
    ).loop()
  }

  private func loop() {
    var source = ""
    while !program.hasExited {
      let isContinuing = !source.isEmpty
      switch editor.read(prompt: { isContinuing ? "... " : program.prompt }, news: program.news) {
      case .end: return
      case .cancelled: source = ""
      case .line(let line):
        if PastedHex.isHex(source), !PastedHex.isHex(line) {
          run(source)
          source = ""
        }
        source += (source.isEmpty ? "" : "\n") + line
        // A terminal without bracketed paste gives the lines one by one, with the next already waiting.
        if Script.needsMore(source) || (PastedHex.isHex(source) && editor.hasWaitingInput) { continue }
        run(source)
        source = ""
      }
    }
  }

  private func run(_ source: String) {
    let isKept = !source.trimmed.isEmpty && !program.mayHoldSecret(source)
    if isKept { history.add(source) }
    // A failed line may be a passphrase typed at the wrong moment, so it is not written to the file.
    if program.run(line: source), isKept { history.save(source) }
  }
}
