import CardManagement
import Cryptography
import Glibc
import Keystore
import Support
import Synchronization

/// Whoever runs the program: their settings, their consent and their secrets.
final class User: Sendable {
  /// Where commands come from.
  enum Source {
    case prompt, pipe, arguments
    /// A worker's script, which can ask nobody.
    case batch
  }

  private static let secretLimit = 4096

  let source: Source
  /// The virtual cards that this run has open.
  let virtualCards = VirtualCards()
  private let current: Mutex<Settings>
  /// By path. A file with a passphrase may be a pipe, which can be read only once.
  private let secretFiles = Mutex<[String: Secret]>([:])

  init(settings: Settings, source: Source) {
    current = Mutex(settings)
    self.source = source
  }

  var settings: Settings {
    get { current.withLock { $0 } }
    set { current.withLock { $0 = newValue } }
  }

  var isAtTerminal: Bool { source != .batch && isatty(STDIN_FILENO) == 1 }

  /// Whether the user agrees to `action`, such as "delete Office". Unattended, that takes `--yes`.
  func agrees(to action: String) throws -> Bool {
    if settings.consents { return true }
    guard isAtTerminal else {
      throw SeshellError(.accessDenied, "Consent is needed to \(action). Add --yes to give it unattended.")
    }
    return ["y", "yes"].contains(try ask("Really \(action)? [y/N] ").lowercased())
  }

  func requireConsent(to action: String) throws {
    guard try agrees(to: action) else { throw SeshellError(.accessDenied, "Declined; nothing was changed.") }
  }

  /// Consent to something that cannot be undone for a card: its identity, typed or in `--irreversible`.
  func requireIdentity(of card: String, because warning: String) throws {
    var given = settings.irreversibleCard
    if given == nil, isAtTerminal { given = try ask("\(warning)\nType \(card) to go on: ") }
    guard given?.uppercased() == card else {
      throw SeshellError(
        .accessDenied, "\(warning) Nothing was changed. To go on, add --irreversible \(card).")
    }
  }

  func passphrase(for purpose: Keystore.Purpose) throws -> Secret {
    guard case .tokenPIN(let token) = purpose else {
      return try secret(.keystorePassphrase(file: settings.passphraseFile, isNew: purpose == .create))
    }
    return try secret(.tokenPIN(token))
  }

  /// From its file, else the environment, else a hidden prompt.
  func secret(_ wanted: WantedSecret) throws -> Secret {
    if let given = try unattendedSecret(wanted) { return given }
    guard let first = try askHidden(wanted.prompt + ": ") else {
      throw SeshellError(
        .wrongPassphrase,
        "\(wanted.name) is needed and there is no terminal to ask on. Set \(wanted.variable) or use \(wanted.fileSetting)."
      )
    }
    guard try !wanted.isNew || askHidden("The same passphrase again: ") == first else {
      throw SeshellError(.wrongPassphrase, "The two passphrases differ, so nothing was changed. Try again.")
    }
    return first
  }

  /// From the first line of its file, else the environment.
  func unattendedSecret(_ wanted: WantedSecret) throws -> Secret? {
    guard let path = wanted.file else { return Settings.environment(wanted.variable).map { Secret($0.utf8) } }
    return try secretFiles.withLock { kept in
      // The path stays out of errors, in case the secret itself was typed in its place.
      let descriptor = kept[path] == nil ? open(path, O_RDONLY | O_CLOEXEC) : -1
      if descriptor >= 0 {
        defer { close(descriptor) }
        let name = "The file in \(wanted.fileSetting)"
        let contents = try Files.read(descriptor: descriptor, name: name, limit: Self.secretLimit)
        kept[path] = Secret(try String(fileContents: contents, name: name).prefix { $0 != "\n" }.utf8)
      }
      guard let secret = kept[path] else {
        throw SeshellError(
          .invalidFile, "Cannot open the file in \(wanted.fileSetting): \(Files.lastError). Check the path.")
      }
      return secret
    }
  }

  /// A secret from standard input: all of it, or one hidden line at a terminal.
  func secretInput(prompt: String, limit: Int) throws -> Secret {
    if isAtTerminal, let typed = try askHidden(prompt, takesPaste: true) { return typed }
    guard source != .pipe else {
      throw SeshellError(.invalidInput, "Standard input carries the commands here. Put the value in a file.")
    }
    return Secret(wiping: try Files.read(descriptor: STDIN_FILENO, name: "Standard input", limit: limit))
  }

  func ask(_ question: String) throws -> String {
    let text = question.split(separator: "\n").map(\.printable).joined(separator: "\n")
    Files.write(Bytes(text.utf8), toDescriptor: STDERR_FILENO)
    return try Interrupt.catching {
      String(decoding: try readLine(from: STDIN_FILENO), as: UTF8.self).trimmed
    }
  }

  /// `nil` if there is no terminal. Standard input may be a pipe with a key in it, so the terminal is opened anew.
  /// With `takesPaste`, the further lines of a paste belong to the secret, and so never reach a shell.
  private func askHidden(_ prompt: String, takesPaste: Bool = false) throws -> Secret? {
    var terminal = open("/dev/tty", O_RDWR | O_CLOEXEC)
    if terminal < 0, isAtTerminal { terminal = dup(STDIN_FILENO) }
    var original = termios()
    guard terminal >= 0 else { return nil }
    defer { close(terminal) }
    guard tcgetattr(terminal, &original) == 0 else { return nil }
    // Signals are caught so that Ctrl-C cannot leave the terminal without its echo.
    return try Interrupt.catching {
      var quiet = original
      quiet.c_lflag &= ~tcflag_t(ECHO)
      defer {
        tcsetattr(terminal, takesPaste ? TCSAFLUSH : TCSANOW, &original)
        Files.write([0x0A], toDescriptor: terminal)
      }
      awaitLine(on: terminal, prompt: prompt, mode: quiet, usualMode: original)
      var text = try readLine(from: terminal)
      // Without line editing, a last line that has no ending can be read too.
      quiet.c_lflag &= ~tcflag_t(ICANON)
      if takesPaste { tcsetattr(terminal, TCSANOW, &quiet) }
      var request = pollfd(fd: terminal, events: Int16(POLLIN), revents: 0)
      var byte = UInt8()
      var separator = [0x0A] as Bytes
      while takesPaste, text.count < Self.secretLimit, poll(&request, 1, 100) > 0,
        read(terminal, &byte, 1) == 1
      {
        text += separator + [byte]
        separator = []
      }
      return Secret(wiping: text)
    }
  }

  /// Prompts in `mode` until a line is ready or a signal arrives. After Ctrl-Z and `fg` it does so again,
  /// since the shell has turned the echo back on by then.
  private func awaitLine(on terminal: Int32, prompt: String, mode: termios, usualMode: termios) {
    func use(_ mode: termios) {
      var mode = mode
      tcsetattr(terminal, TCSANOW, &mode)
    }
    func showPrompt() {
      use(mode)
      Files.write(Bytes(prompt.utf8), toDescriptor: terminal)
    }
    Suspension.catching {
      showPrompt()
      var request = pollfd(fd: terminal, events: Int16(POLLIN), revents: 0)
      while !Interrupt.isPending, poll(&request, 1, 250) <= 0 {
        if Suspension.stopIfAsked(releaseTerminal: { use(usualMode) }) { showPrompt() }
      }
    }
  }

  /// Byte by byte, so that nothing typed after the line is taken from the shell.
  private func readLine(from descriptor: Int32) throws -> Bytes {
    var line = Bytes()
    var byte = UInt8()
    line.reserveCapacity(Self.secretLimit)
    while line.count < Self.secretLimit {
      let count = Interrupt.isPending ? 0 : read(descriptor, &byte, 1)
      guard count == 1 else {
        throw SeshellError(.userCanceledAuthorization, "Cancelled; nothing was changed.")
      }
      if byte == 0x0A { break }
      line.append(byte)
    }
    return line
  }
}
