import Commands
import Scripting
import Support

/// The interactive shell.
package enum Shell {
  /// Reads and runs lines until Ctrl-D or `exit`. A failed command is shown, and the shell goes on.
  package static func run(_ program: Program) {
    let editor = LineEditor(complete: program.completions)
    let history = History(path: program.historyPath, warn: program.notice)
    var source = ""
    while !program.hasExited {
      switch editor.read(prompt: source.isEmpty ? program.prompt : "... ") {
      case .end: return
      case .cancelled: source = ""
      case .line(let line):
        source += (source.isEmpty ? "" : "\n") + line
        if Script.needsMore(source) { continue }
        defer { source = "" }
        let isKept = !source.trimmed.isEmpty && !program.mayHoldSecret(source)
        if isKept { history.add(source) }
        // A failed line may be a passphrase typed at the wrong moment, so it is not written to the file.
        if program.run(line: source), isKept { history.save(source) }
      }
    }
  }
}
