import Credentials
import Decoding
import ISO7816
import Scripting
import Support
import Trace

struct DecodeTrace: Command {
  static let signature = Signature(
    "decode trace", ["FILE"],
    summary: "Explain a recording, a trace or another tool's log; with --keys, unwrap it and check every MAC",
    example: "decode trace session.trace --keys @test")

  let path: String

  init(_ invocation: Invocation) { path = invocation[0] }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let (file, settings) = (try TraceFile(path: path), workspace.user.settings)
    let keys = try (settings.access.keys ?? "").split(separator: ",").map {
      try KeyRing(keystore: workspace.keystore).keySet(String($0))
    }
    let conversation = Conversation(file, keys: keys, options: settings.access.channel)
    var (items, lines, replies) = ([JSON](), [String](), ReplyDecoder())
    for exchange in conversation.exchanges {
      let decoded = replies.decode(exchange)
      items.append(
        .object([
          "command": .text(exchange.command.hex), "response": .optional(exchange.response?.bytes.hex),
          "decoded": .members(decoded.fields), "line": .number(exchange.line),
          "interface": .text(exchange.isField ? "field" : "wire"), "mac": .text(exchange.protection.rawValue),
          "masked": .bool(exchange.isMasked),
        ]))
      lines +=
        Self.lines(of: exchange, showingSecrets: settings.showsSecrets) + decoded.lines.map { "    " + $0 }
    }
    if let (line, error) = conversation.failure {
      // What led up to the failure is what the reader needs to understand it.
      if !settings.printsJSON { try Output.show(Report(lines: lines), asJSON: false) }
      throw error.at("\(path):\(line)")
    }
    let verified = conversation.exchanges.count { $0.protection == .verified }
    let unchecked = conversation.exchanges.count { $0.protection == .unchecked }
    if unchecked > 0 {
      Output.notice(
        "Protected exchanges that were not unwrapped or checked: \(unchecked). "
          + (keys.isEmpty
            ? "Add --keys LABEL, or --keys @test."
            : "Their session is SCP11, has a masked command, or starts before the trace does."))
    }
    return Report(
      ["exchanges": .array(items), "verified": .number(verified), "unchecked": .number(unchecked)],
      lines: lines + ["Exchanges: \(items.count). With verified MACs: \(verified). Unchecked: \(unchecked)."])
  }

  private static func lines(of exchange: Conversation.Exchange, showingSecrets: Bool) -> [String] {
    let (prefix, instruction) = (exchange.isField ? "field " : "", Instruction(header: exchange.command))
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
