import Database
import Glibc
import Masking
import Scripting
import Support

/// The operator's command for a feeder or a printer. Values reach it only through its environment.
struct Hook {
  /// Each name is put in upper case, after `SESHELL_`.
  typealias Values = [(name: String, value: String)]

  struct Failure {
    /// What follows the command's name in a sentence.
    let text: String
    /// `false` where the system or the shell could not start the command.
    var hasRun = true
  }

  /// The shell's exit codes for a command that is not executable, or not found.
  private static let startFailures: [Int32] = [126, 127]
  private static let prefix = "SESHELL_"
  /// Linux's `MAX_ARG_STRLEN`, for one variable with its name and its closing NUL.
  private static let variableLimit = 1 << 17
  /// Half of what the system allows, which leaves room for the inherited variables.
  private static let totalLimit = sysconf(Int32(_SC_ARG_MAX)) / 2
  private static let errorLimit = 4096

  let command: String

  /// Every cell of the row, unmasked, and the exports.
  static func values(ofRow number: Int, in job: Job, exports: Values = []) -> Values {
    job.everyCell(of: number).map { name, text in ("column_" + name, text) }
      + exports.map { name, text in ("export_" + Script.variable(for: name), text) }
  }

  static func values(of outcome: Outcome, in job: Job, batch: String) -> Values {
    let error = outcome.error?.message.printable ?? ""
    let fixed: Values = [
      ("batch", batch), ("result", outcome.result.rawValue), ("reader", outcome.reader),
      ("card", outcome.card ?? ""), ("row", outcome.entry.map { String($0.number) } ?? ""),
      ("error", String(error.unicodeScalars.prefix(errorLimit))),
    ]
    guard let entry = outcome.entry, entry.number <= job.count else { return fixed }
    return fixed + values(ofRow: entry.number, in: job, exports: entry.exports)
  }

  /// Why the system could not pass the cells that a row's line has, if that is so.
  static func problem(withRow number: Int, in job: Job) -> String? {
    problem(with: job.givenCells(of: number).map { name, text in ("column_" + name, text) })
  }

  /// Why the system could not pass these values whole, if that is so.
  static func problem(with values: Values) -> String? {
    var total = 0
    for (name, value) in values {
      let variable = prefix + name.uppercased()
      let room = variableLimit - variable.utf8.count - "=\0".utf8.count
      if value.utf8.count > room { return "A hook takes at most \(room) bytes in \(variable). Shorten it." }
      if value.utf8.contains(0) { return "A hook cannot take the NUL character in \(variable). Use hex." }
      total += variableLimit - room + value.utf8.count + MemoryLayout<UnsafeRawPointer>.size
    }
    guard total > totalLimit else { return nil }
    return "A hook takes at most \(totalLimit) bytes of cells and exports in all. Leave some out."
  }

  /// This program's environment without its own secrets, which a printer has no use for.
  private static var inherited: Values {
    var variables: Values = []
    var next = environ
    while let start = next.pointee {
      next += 1
      let assignment = String(cString: start)
      let name = String(assignment.prefix { $0 != "=" })
      let value = String(decoding: assignment.utf8.dropFirst(name.utf8.count + 1), as: UTF8.self)
      if name == "PGPASSWORD" || (name.hasPrefix(prefix) && SecretName.isSecret(name)) { continue }
      if name != "SESHELL_LEDGER" {
        variables.append((name, value))
      } else if let url = PostgresURL(value) {
        variables.append((name, url.withoutPasswords))
      } else if !value.contains("://"), !value.contains("password=") {
        variables.append((name, value))
      }
    }
    return variables
  }

  /// Returns how it failed, if it did.
  func run(with values: Values) -> Failure? {
    let own: Values = values.map { name, value in (Self.prefix + name.uppercased(), value) }
    let ownNames = Set(own.map(\.name))
    let variables = Self.inherited.filter { !ownNames.contains($0.name) } + own
    let environment = variables.map { name, value in "\(name)=\(value)" }

    var actions = posix_spawn_file_actions_t()
    var attributes = posix_spawnattr_t()
    var signals = sigset_t()
    posix_spawn_file_actions_init(&actions)
    posix_spawnattr_init(&attributes)
    let texts = [["sh", "-c", command], environment].map { $0.map { strdup($0) } + [nil] }
    defer {
      posix_spawn_file_actions_destroy(&actions)
      posix_spawnattr_destroy(&attributes)
      for text in texts.joined() { free(text) }
    }
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0)
    // Standard output is for the batch's result.
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO)
    sigemptyset(&signals)
    posix_spawnattr_setsigmask(&attributes, &signals)
    sigaddset(&signals, SIGPIPE)
    posix_spawnattr_setsigdefault(&attributes, &signals)
    // In a process group of its own, it finishes its card after Ctrl-C as the worker does.
    posix_spawnattr_setflags(
      &attributes, Int16(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP))

    var process = pid_t()
    var status = Int32()
    let result = posix_spawn(&process, "/bin/sh", &actions, &attributes, texts[0], texts[1])
    guard result == 0 else {
      return Failure(text: "could not be started (\(String(cString: strerror(result))))", hasRun: false)
    }
    while waitpid(process, &status, 0) < 0 {
      guard errno == EINTR else { return Failure(text: "was lost (\(Files.lastError))") }
    }
    if status == 0 { return nil }
    guard status & 0x7F == 0 else { return Failure(text: "was ended by signal \(status & 0x7F)") }
    let code = status >> 8 & 0xFF
    return Failure(text: "exited with \(code)", hasRun: !Self.startFailures.contains(code))
  }
}
