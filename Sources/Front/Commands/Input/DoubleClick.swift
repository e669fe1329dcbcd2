import Platform
import Synchronization

/// What stands in for a phone's side button: SIGUSR1, or a key on standard input.
final class DoubleClick {
  enum Press {
    case click, quit
  }

  private static let wasSignalled = Atomic(false)
  private static let controlD: UInt8 = 0x04

  private let keyboard = FileDescriptor.standardInput
  private var readsKeys: Bool
  /// The terminal's settings, while they are changed so that a key needs no Return.
  private var usualMode: TerminalMode?

  /// `readsKeys` is false where standard input carries commands.
  init(readsKeys: Bool) {
    // A background job that touched its terminal would be stopped.
    self.readsKeys = readsKeys && !keyboard.isTerminalOfAnotherJob
    Self.wasSignalled.store(false, ordering: .relaxed)
    // A second click must not cancel the passphrase prompt of the first. It also stays caught afterwards, since
    // a late one would otherwise kill the program while a credential is armed.
    Signal.user1.setAction(
      .call({ _ in DoubleClick.wasSignalled.store(true, ordering: .relaxed) }, interruptingCalls: false))
  }

  deinit { restoreTerminal() }

  /// Several presses at once count as one.
  func next(within timeout: Duration) -> Press? {
    if Self.wasSignalled.exchange(false, ordering: .relaxed) { return .click }
    guard readsKeys else {
      if timeout > .zero { CurrentThread.sleep(for: timeout) }
      return nil
    }
    takeTerminal()
    guard keyboard.waitUntilReadable(timeout: timeout) else { return nil }
    guard let key = try? keyboard.read(upTo: 256).first else {
      readsKeys = false
      return nil
    }
    return key == UInt8(ascii: "q") || key == Self.controlD ? .quit : .click
  }

  /// Gives the terminal back, as a question to the user needs. The next wait takes it again.
  func restoreTerminal() {
    if let usualMode { keyboard.setTerminalMode(usualMode) }
    usualMode = nil
  }

  private func takeTerminal() {
    guard usualMode == nil, let mode = keyboard.terminalMode else { return }
    usualMode = mode
    keyboard.setTerminalMode(mode.withoutEcho.withoutLineEditing)
  }
}
