import Glibc
import Synchronization

/// What stands in for a phone's side button: SIGUSR1, or a key on standard input.
final class DoubleClick {
  enum Press {
    case click, quit
  }

  private static let wasSignalled = Atomic(false)

  private var readsKeys: Bool
  /// The terminal's settings, while they are changed so that a key needs no Return.
  private var original: termios?

  /// `readsKeys` is false where standard input carries commands.
  init(readsKeys: Bool) {
    // A background job that touched its terminal would be stopped.
    self.readsKeys = readsKeys && [getpgrp(), -1].contains(tcgetpgrp(STDIN_FILENO))
    Self.wasSignalled.store(false, ordering: .relaxed)
    var action = sigaction()
    action.__sigaction_handler.sa_handler = { _ in DoubleClick.wasSignalled.store(true, ordering: .relaxed) }
    // A second click must not cancel the passphrase prompt of the first. It also stays caught afterwards, since
    // a late one would otherwise kill the program while a credential is armed.
    action.sa_flags = SA_RESTART
    sigaction(SIGUSR1, &action, nil)
  }

  deinit { restoreTerminal() }

  /// Waits at most `milliseconds`. Several presses at once count as one.
  func next(within milliseconds: Int32) -> Press? {
    if Self.wasSignalled.exchange(false, ordering: .relaxed) { return .click }
    takeTerminal()
    var request = pollfd(fd: readsKeys ? STDIN_FILENO : -1, events: Int16(POLLIN), revents: 0)
    guard poll(&request, 1, milliseconds) > 0 else { return nil }
    var keys = [UInt8](repeating: 0, count: 256)
    guard read(STDIN_FILENO, &keys, keys.count) > 0 else {
      readsKeys = false
      return nil
    }
    return [UInt8(ascii: "q"), 0x04].contains(keys[0]) ? .quit : .click
  }

  /// Gives the terminal back, as a question to the user needs. The next wait takes it again.
  func restoreTerminal() {
    if var original { tcsetattr(STDIN_FILENO, TCSANOW, &original) }
    original = nil
  }

  private func takeTerminal() {
    var settings = termios()
    guard readsKeys, original == nil, tcgetattr(STDIN_FILENO, &settings) == 0 else { return }
    original = settings
    settings.c_lflag &= ~tcflag_t(ICANON | ECHO)
    tcsetattr(STDIN_FILENO, TCSANOW, &settings)
  }
}
