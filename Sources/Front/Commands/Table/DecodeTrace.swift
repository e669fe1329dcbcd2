import CardManagement
import Credentials
import Decoding
import ISO7816
import Masking
import Scripting
import Support
import Trace

struct DecodeTrace: Command {
  static let signature = Signature(
    "decode trace", ["FILE"],
    summary: "Explain a recording, a trace or another tool's log; with --keys, unwrap it and check every MAC",
    example: "decode trace session.trace --keys @test")

  /// The text of a long trace is shown in parts of about this many lines, and so is never held whole.
  private static let linesInPart = 1000

  let path: String

  init(_ invocation: Invocation) { path = invocation[0] }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let settings = workspace.user.settings
    let file = try TraceFile(path: path)
    let keys = try (settings.access.keys ?? "").split(separator: ",").map {
      try KeyRing(keystore: workspace.keystore).keySet(String($0))
    }
    let conversation = try Conversation(file, keys: keys, options: settings.access.channel)
    let exchanges = conversation.exchanges
    // The text comes before a failure, since what led up to that is what the reader needs to understand it.
    if !settings.printsJSON {
      try Self.show(exchanges, showingSecrets: settings.showsSecrets, by: interpreter)
    }
    if let (line, error) = conversation.failure { throw error.at("\(path):\(line)") }

    let verified = exchanges.count { $0.protection == .verified }
    let unchecked = exchanges.count { $0.protection == .unchecked }
    if unchecked > 0 {
      Output.notice(
        "Protected exchanges that were not unwrapped or checked: \(unchecked). "
          + (keys.isEmpty
            ? "Add --keys LABEL, or --keys @test."
            : "Their session is SCP11, has a masked command, or starts before the trace does."))
    }
    var report = Report(
      ["verified": .number(verified), "unchecked": .number(unchecked)],
      lines: ["Exchanges: \(exchanges.count). With verified MACs: \(verified). Unchecked: \(unchecked)."])
    if settings.printsJSON { report.fields.insert(("exchanges", try Self.json(of: exchanges)), at: 0) }
    return report
  }

  private static func json(of exchanges: [Conversation.Exchange]) throws -> JSON {
    var replies = ReplyDecoder()
    var items: [JSON] = []
    for exchange in exchanges {
      try Interrupt.check()
      let item = JSON.object([
        "command": .text(exchange.command.hex), "response": .optional(exchange.response?.bytes.hex),
        "decoded": .members(replies.decode(exchange).fields), "line": .number(exchange.line),
        "interface": .text(exchange.isField ? "field" : "wire"), "mac": .text(exchange.protection.rawValue),
        "masked": .bool(exchange.isMasked),
      ])
      items.append(.verbatim(item.encoded))
    }
    return .array(items)
  }

  private static func show(
    _ exchanges: [Conversation.Exchange], showingSecrets: Bool, by interpreter: Interpreter
  ) throws {
    var replies = ReplyDecoder()
    var part: [String] = []
    for exchange in exchanges {
      try Interrupt.check()
      // Masking comes before decoding, so that the tree of the answer has no card number either.
      let shown = showingSecrets ? exchange : maskingCardNumbers(in: exchange)
      part += lines(of: shown, showingSecrets: showingSecrets)
      if shown.command != exchange.command || shown.response != exchange.response {
        part.append(Redaction.cardNumberNote)
      }
      part += replies.decode(shown).lines.map { "    " + $0 }
      if part.count >= linesInPart {
        try interpreter.show(Report(lines: part))
        part = []
      }
    }
    try interpreter.show(Report(lines: part))
  }

  private static func maskingCardNumbers(in exchange: Conversation.Exchange) -> Conversation.Exchange {
    var masked = exchange
    masked.command = Redaction.maskingCardNumbers(in: exchange.command)
    if let response = exchange.response {
      masked.response = ResponseAPDU(
        data: Redaction.maskingCardNumbers(in: response.data), status: response.status)
    }
    return masked
  }

  private static func lines(of exchange: Conversation.Exchange, showingSecrets: Bool) -> [String] {
    let prefix = exchange.isField ? "field " : ""
    let instruction = Instruction(header: exchange.command)
    let command =
      Redaction.text(ofCommand: exchange.command, showingSecrets: showingSecrets)
      + (exchange.isMasked ? " [masked]" : "")
    let notes = [
      instruction.name, exchange.protection == .none ? nil : "MAC \(exchange.protection.rawValue)",
    ]
    .compactMap { $0 }
    let answer = exchange.response.map { "< \($0.bytes.hex)  \(instruction.meaning(of: $0.status))" }
    return [
      "\(prefix)> \(command)" + (notes.isEmpty ? "" : "  " + notes.joined(separator: ", ")),
      prefix + (answer ?? "(no answer)"),
    ]
  }
}
