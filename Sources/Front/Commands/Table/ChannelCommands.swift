import GlobalPlatform
import Scripting
import Support

extension Workspace {
  /// Runs `body` on the raw card, and reports which logical channel is current afterwards.
  fileprivate func changingChannel(_ body: (CardChannel) throws -> Void) throws -> Report {
    try withSession { core in
      guard core.isRaw else { throw SeshellError(.invalidSessionState, "Logical channels need `raw` first.") }
      let channel = try core.wired.scriptCard().channel
      try body(channel)
      return Report(
        ["channel": .number(channel.current)],
        lines: ["Commands now go to logical channel \(channel.current)."])
    }
  }
}

extension Invocation {
  fileprivate func channelNumber(from lowest: Int) throws -> Int {
    guard let number = Int(self[0]), (lowest...19).contains(number) else {
      throw signature.misuse("The channel is \(lowest) to 19.")
    }
    return number
  }
}

struct OpenChannel: PlainCommand {
  static let signature = Signature(
    "channel open", summary: "In raw mode, open a logical channel and send commands on it")

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    try workspace.changingChannel { _ = try $0.openLogicalChannel() }
  }
}

struct UseChannel: Command {
  static let signature = Signature(
    "channel use", ["N"], summary: "Send commands on this logical channel; each keeps its own secure channel")

  let number: Int

  init(_ invocation: Invocation) throws { number = try invocation.channelNumber(from: 0) }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    try workspace.changingChannel { $0.use(number) }
  }
}

struct CloseChannel: Command {
  static let signature = Signature(
    "channel close", ["N"], summary: "Close a logical channel; `end` closes them all")

  let number: Int

  init(_ invocation: Invocation) throws { number = try invocation.channelNumber(from: 1) }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    try workspace.changingChannel { try $0.closeLogicalChannel(number) }
  }
}
