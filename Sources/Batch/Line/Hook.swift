import Glibc
import Support

/// The operator's command for a feeder or a printer. Values reach it only through its environment.
struct Hook {
  let command: String

  /// The program's own secrets, which a printer has no use for.
  private static func isSecret(_ assignment: String) -> Bool {
    let name = assignment.prefix { $0 != "=" }
    return name == "PGPASSWORD"
      || name.hasPrefix("SESHELL_") && ["PASSPHRASE", "PASSWORD", "PIN"].contains { name.contains($0) }
  }

  /// Returns how it failed, if it did. Each name is put in upper case, after `SESHELL_`.
  func run(with values: [(name: String, value: String)]) -> String? {
    let own = values.map { "SESHELL_\($0.name.uppercased())=\($0.value)" }
    let names = Set(own.map { $0.prefix { $0 != "=" } })
    let inherited = sequence(first: environ, next: { $0 + 1 }).lazy.map(\.pointee).prefix { $0 != nil }
      .compactMap { $0.map { String(cString: $0) } }
    let environment =
      inherited.filter { !Self.isSecret($0) && !names.contains($0.prefix { $0 != "=" }) } + own

    var (actions, attributes, signals) = (posix_spawn_file_actions_t(), posix_spawnattr_t(), sigset_t())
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

    var (process, status) = (pid_t(), Int32())
    let result = posix_spawn(&process, "/bin/sh", &actions, &attributes, texts[0], texts[1])
    guard result == 0 else { return "could not be started (\(String(cString: strerror(result))))" }
    while waitpid(process, &status, 0) < 0 {
      guard errno == EINTR else { return "was lost (\(Files.lastError))" }
    }
    if status == 0 { return nil }
    return status & 0x7F == 0 ? "exited with \(status >> 8 & 0xFF)" : "was ended by signal \(status & 0x7F)"
  }
}
