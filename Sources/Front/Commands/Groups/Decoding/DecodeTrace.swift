import CardManagement
import Decoding
import ISO7816
import Masking
import Scripting
import Support
import Trace
import Workspace

struct DecodeTrace: Command {
  static let signature = Signature(
    "decode trace", ["FILE"],
    summary: "Explain a recording, a trace or another tool's log; with --keys, unwrap it and check every MAC",
    example: "decode trace session.trace --keys @test")

  /// The text of a long trace is shown in parts of about this many lines, and so is never held whole.
  private static let linesInPart = 1000

  let path: String

  init(_ invocation: Invocation) { path = invocation[0] }

  func run(in context: Context) throws -> Report {
    let settings = context.settings
    let file = try TraceFile(path: path)
    let labels = settings.access.keys?.split(separator: ",") ?? []
    let keys = try labels.map { label in try KeyRing(keystore: context.keystore).keySet(String(label)) }
    let conversation = try Conversation(file, keys: keys, options: settings.access.channel)
    let exchanges = conversation.exchanges
    // The text comes before a failure, since what led up to that is what the reader needs to understand it.
    if !settings.printsJSON { try Self.show(exchanges, in: context) }
    if let (line, error) = conversation.failure { throw error.at("\(path):\(line)") }

    let verified = exchanges.count { $0.protection == .verified }
    let unchecked = exchanges.count { $0.protection == .unchecked }
    if unchecked > 0 {
      let reason =
        keys.isEmpty
        ? "Add --keys LABEL, or --keys @test."
        : "Their session is SCP11, has a masked command, or starts before the trace does."
      context.output.notice("Protected exchanges that were not unwrapped or checked: \(unchecked). \(reason)")
    }
    var report = Report(
      ["verified": .number(verified), "unchecked": .number(unchecked)],
      lines: ["Exchanges: \(exchanges.count). With verified MACs: \(verified). Unchecked: \(unchecked)."])
    if settings.printsJSON {
      report.fields.insert(("exchanges", try Self.json(of: exchanges, in: context)), at: 0)
    }
    return report
  }

  private static func json(of exchanges: [Conversation.Exchange], in context: Context) throws -> JSON {
    var replies = ReplyDecoder(output: context.output)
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

  private static func show(_ exchanges: [Conversation.Exchange], in context: Context) throws {
    let showingSecrets = context.settings.showsSecrets
    var replies = ReplyDecoder(output: context.output)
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
        try context.interpreter.show(Report(lines: part))
        part = []
      }
    }
    try context.interpreter.show(Report(lines: part))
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
    var command = Redaction.text(ofCommand: exchange.command, showingSecrets: showingSecrets)
    if exchange.isMasked { command += " [masked]" }
    var notes: [String] = []
    if let name = instruction.name { notes.append(name) }
    if exchange.protection != .none { notes.append("MAC \(exchange.protection.rawValue)") }
    if !notes.isEmpty { command += "  " + notes.joined(separator: ", ") }
    var answer = "(no answer)"
    if let response = exchange.response {
      answer = "< \(response.bytes.hex)  \(instruction.meaning(of: response.status))"
    }
    return ["\(prefix)> \(command)", prefix + answer]
  }
}
