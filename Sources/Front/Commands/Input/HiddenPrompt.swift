import Cryptography
import Platform
import Support

/// One line from a terminal.
enum TypedLine {
  static let sizeLimit = 4096
  static let ending = UInt8(ascii: "\n")

  /// Byte by byte, so that nothing typed after the line is taken from the shell.
  static func read(from terminal: FileDescriptor) throws -> Bytes {
    var line = Bytes()
    // Growing would leave copies of a secret behind.
    line.reserveCapacity(sizeLimit)
    while line.count < sizeLimit {
      guard !Interrupt.isPending, let byte = try? terminal.readByte() else {
        throw SeshellError(.userCanceledAuthorization, "Cancelled; nothing was changed.")
      }
      if byte == ending { break }
      line.append(byte)
    }
    return line
  }
}

/// Asks for a secret on a terminal, which does not show what is typed.
struct HiddenPrompt {
  /// A paste has ended when nothing arrives for this long.
  private static let pauseAfterPaste = Duration.milliseconds(100)
  private static let signalCheckInterval = Duration.milliseconds(250)

  private let prompt: String
  private let terminal: FileDescriptor
  private let usualMode: TerminalMode

  /// `nil` if it is no terminal.
  init?(_ prompt: String, on terminal: FileDescriptor) {
    guard let mode = terminal.terminalMode else { return nil }
    self.prompt = prompt
    self.terminal = terminal
    usualMode = mode
  }

  /// With `takingPaste`, the further lines of a paste belong to the secret, and so never reach a shell.
  func read(takingPaste: Bool) throws -> Secret {
    // Signals are caught so that Ctrl-C cannot leave the terminal without its echo.
    try Interrupt.catching {
      defer {
        terminal.setTerminalMode(usualMode, discardingInput: takingPaste)
        try? Files.write([TypedLine.ending], to: terminal)
      }
      awaitLine()
      var text = try TypedLine.read(from: terminal)
      if takingPaste { appendRestOfPaste(to: &text) }
      return Secret(wiping: text)
    }
  }

  /// Prompts until a line is ready or a signal arrives. After Ctrl-Z and `fg` it prompts again, since the shell
  /// has turned the echo back on by then.
  private func awaitLine() {
    Suspension.catching {
      showPrompt()
      while !Interrupt.isPending, !terminal.waitUntilReadable(timeout: Self.signalCheckInterval) {
        let wasStopped = Suspension.stopIfAsked(releaseTerminal: { terminal.setTerminalMode(usualMode) })
        if wasStopped { showPrompt() }
      }
    }
  }

  private func showPrompt() {
    terminal.setTerminalMode(usualMode.withoutEcho)
    try? Files.write(Bytes(prompt.utf8), to: terminal)
  }

  private func appendRestOfPaste(to text: inout Bytes) {
    // Without line editing, a last line that has no ending can be read too.
    terminal.setTerminalMode(usualMode.withoutEcho.withoutLineEditing)
    var isFirst = true
    while text.count < TypedLine.sizeLimit, terminal.waitUntilReadable(timeout: Self.pauseAfterPaste) {
      guard let byte = try? terminal.readByte() else { return }
      if isFirst { text.append(TypedLine.ending) }
      isFirst = false
      text.append(byte)
    }
  }
}
