import Credentials
import GlobalPlatform
import Scripting
import Support
import Workspace

struct OpenChannel: PlainCommand {
  static let signature = Signature(
    "channel open", summary: "In raw mode, open a logical channel and send commands on it")

  func run(in context: Context) throws -> Report {
    try changingChannel(in: context) { channel in _ = try channel.openLogicalChannel() }
  }
}

struct UseChannel: Command {
  static let signature = Signature(
    "channel use", ["N"], summary: "Send commands on this logical channel; each keeps its own secure channel")

  let number: Int

  init(_ invocation: Invocation) throws { number = try channelNumber(in: invocation, from: 0) }

  func run(in context: Context) throws -> Report {
    try changingChannel(in: context) { channel in channel.use(number) }
  }
}

struct CloseChannel: Command {
  static let signature = Signature(
    "channel close", ["N"], summary: "Close a logical channel; `end` closes them all")

  let number: Int

  init(_ invocation: Invocation) throws { number = try channelNumber(in: invocation, from: 1) }

  func run(in context: Context) throws -> Report {
    try changingChannel(in: context) { channel in try channel.closeLogicalChannel(number) }
  }
}

private func channelNumber(in invocation: Invocation, from lowest: Int) throws -> Int {
  let highest = 19
  guard let number = Int(invocation[0]), (lowest...highest).contains(number) else {
    throw invocation.signature.misuse("The channel is \(lowest) to \(highest).")
  }
  return number
}

/// Runs `body` on the raw card, and reports which logical channel is current afterwards.
private func changingChannel(in context: Context, _ body: (CardChannel) throws -> Void) throws -> Report {
  try context.workspace.withSession { core in
    guard core.isRaw else { throw SeshellError(.invalidSessionState, "Logical channels need `raw` first.") }
    let channel = try core.wired.scriptCard().channel
    try body(channel)
    return Report(
      ["channel": .number(channel.current)],
      lines: ["Commands now go to logical channel \(channel.current)."])
  }
}
