import Credentials
import Glibc
import Scripting
import Support
import VPCD

struct Watch: Command {
  static let signature = Signature(
    "watch",
    summary: "Wait for a double click (a key or SIGUSR1) or a reader, and present the default credential",
    options: [
      .init(
        "vpcd", "HOST:PORT", "Be the card in a vpcd reader, and present it to each reader until q or Ctrl-C"),
      .init("once", nil, "With --vpcd, stop when the first presentation has ended"),
    ], example: "watch --vpcd localhost:35963"
  ).declaring { effects, _ in effects.placeInBatch = .nowhere(advice: "Run it by itself.") }

  let endpoint: Endpoint?
  let stopsAfterOne: Bool

  init(_ invocation: Invocation) throws {
    endpoint = try invocation.options["vpcd"].map(Endpoint.init)
    stopsAfterOne = invocation.has("once")
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let user = workspace.user
    // Nobody could be asked later, so the lack of consent is found before a reader waits for it.
    if !user.isAtTerminal { try user.requireConsent(to: "present the default credential") }
    let readsKeys = user.source != .pipe
    var button = DoubleClick(readsKeys: readsKeys)
    defer { button.restoreTerminal() }
    var presented = 0
    var suppressed = 0
    let watcher = try DefaultWatcher(enter: workspace.withSession, willAsk: { button.restoreTerminal() }) {
      trigger, outcome in
      let cause = trigger == .field ? "A reader appeared" : "Double click"
      switch outcome {
      case .presented(let credential, let notice):
        presented += 1
        Output.notice("\(cause): presenting \(credential.name). \(notice)")
      case .suppressed:
        suppressed += 1
        Output.notice("\(cause), but another session holds an assertion, so nothing is presented.")
      case .failed(let error):
        // Unattended, the next try would have the same passphrase.
        if error.code == .wrongPassphrase, !user.isAtTerminal { throw error }
        Output.notice("\(cause), but nothing is presented. \(error)")
      }
    }
    let link = try endpoint.map(VPCDLink.init)
    func isStopped(within milliseconds: Int32) throws -> Bool {
      if Suspension.stopIfAsked(releaseTerminal: button.restoreTerminal) {
        // The job may have gone on in the background, where it must leave the keys alone.
        button = DoubleClick(readsKeys: readsKeys)
      }
      let press = button.next(within: milliseconds)
      if press == .click { try watcher.doubleClick() }
      return press == .quit || Interrupt.isPending
    }
    func watch() throws {
      Output.notice(
        "Watching\(endpoint.map { " at \($0)" } ?? ""). A double click is a key or `kill -USR1 \(getpid())`; q or Ctrl-C stops."
      )
      if let link {
        try watcher.serve(link) {
          try isStopped(within: 0)
            || (stopsAfterOne && presented > 0 && workspace.withSession { $0.state == .management })
        }
      } else {
        while presented == 0, try !isStopped(within: 100) {}
        // What follows in a script counts on a presented credential.
        if presented == 0 {
          throw SeshellError(.cancelled, "Watching was stopped, and nothing was presented.")
        }
      }
    }
    try Interrupt.catching { try Suspension.catching(watch) }
    var report = try workspace.withSession { $0.stateReport }
    report.merge(
      Report(
        ["presented": .number(presented), "suppressed": .number(suppressed)],
        lines: link == nil ? [] : ["Presented \(presented), suppressed \(suppressed)."]))
    return report
  }
}
