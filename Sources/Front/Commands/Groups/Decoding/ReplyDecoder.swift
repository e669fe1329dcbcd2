import CardScript
import Decoding
import GlobalPlatform
import ISO7816
import Scripting
import Support

/// Says what the answers in a trace hold, in the terms of `gp info` and `gp list`.
struct ReplyDecoder {
  /// An answer that is understood, and its member in JSON.
  private typealias Known = (name: String, section: CardDataSection)

  private let output: Output
  /// The earlier pages of a GET STATUS, since an entry can straddle two.
  private var pages = Bytes()

  init(output: Output) {
    self.output = output
  }

  mutating func decode(_ exchange: Conversation.Exchange) -> Report {
    let instruction = Instruction(header: exchange.command)
    let status = exchange.response?.status
    var report = Report([
      "instruction": .optional(instruction.name), "sw": .optional(status?.description),
      "meaning": .optional(status.map(instruction.meaning(of:))),
    ])
    guard let response = exchange.response, response.status.isCompleted, !response.data.isEmpty,
      exchange.protection != .unchecked, let command = try? CommandAPDU(bytes: exchange.command)
    else { return report }
    if let (name, section) = known(response, to: command) {
      report.fields.append((name, section.json))
      report.lines = TextTable.lines(section.rows)
    }
    if let tree = TLVNode.recognized(in: response.data) {
      report.fields.append(("tlv", .array(tree.map(\.json))))
      if report.lines.isEmpty { report.lines = tree.flatMap(\.lines) }
    }
    return report
  }

  private mutating func known(_ response: ResponseAPDU, to command: CommandAPDU) -> Known? {
    switch command.ins {
    case InstructionCode.select: selection(response.data)
    case InstructionCode.initializeUpdate: handshake(response, to: command)
    case InstructionCode.getStatus: registryPage(response, to: command)
    case InstructionCode.getData: object(UInt16(command.p1) << 8 | UInt16(command.p2), in: response.data)
    default: nil
    }
  }

  private func selection(_ fci: Bytes) -> Known? {
    guard let name = SelectionAnswer(fci).name else { return nil }
    let recognition = RecognitionData(in: fci).map { data in CardDataSection(data, output: output) }
    let json = JSON.object([
      "aid": .text(name.hex), "maxDataLength": CardDataSection(largestDataFieldIn: fci)?.json ?? .null,
      "recognition": recognition?.json ?? .null,
    ])
    return ("fci", CardDataSection(json: json))
  }

  private func handshake(_ response: ResponseAPDU, to command: CommandAPDU) -> Known? {
    guard let handshake = try? Handshake(command: command, response: response) else { return nil }
    let json = JSON.object([
      "protocol": .text(handshake.protocolName), "keyVersion": .text(handshake.keyVersion.hex),
      "diversificationData": .text(handshake.diversificationData.hex),
    ])
    let rows = [
      ["Protocol", handshake.protocolName], ["Key version", handshake.keyVersion.hex],
      ["Diversification data", handshake.diversificationData.hex],
    ]
    return ("handshake", CardDataSection(json: json, rows: rows))
  }

  /// The whole listing comes with its last page.
  private mutating func registryPage(_ response: ResponseAPDU, to command: CommandAPDU) -> Known? {
    guard let kind = RegistryEntry.Kind(rawValue: command.p1) else { return nil }
    let asksForNextPage = command.p2 & 1 != 0
    if !asksForNextPage { pages = [] }
    pages += response.data
    guard response.status != .moreData else { return nil }
    defer { pages = [] }
    let entries = RegistryListing(pages, kind: kind).entries
    guard !entries.isEmpty else { return nil }
    let rows = entries.map { entry in
      [entry.aid.description, entry.lifeCycleName, entry.details(listedBy: nil)]
    }
    return ("registry", CardDataSection(json: .array(entries.map(\.json)), rows: rows))
  }

  private func object(_ tag: UInt16, in data: Bytes) -> Known? {
    // The interindustry class gets the value without its tag.
    var value = data
    if let first = TLV.parseLeading(data).objects.first, first.tag == tag { value = first.value }
    switch tag {
    case DataTag.cplc:
      guard let cplc = CPLC(value) else { return nil }
      return ("cplc", CardDataSection(cplc))
    case DataTag.recognitionData:
      guard let recognition = RecognitionData(in: value) else { return nil }
      return ("recognition", CardDataSection(recognition, output: output))
    case DataTag.capabilities: return ("capabilities", CardDataSection(CardCapabilities(value)))
    case DataTag.keyInformation: return ("keys", CardDataSection(KeyInformation.all(in: value)))
    case DataTag.resources: return ("resources", CardDataSection(CardResources(data)))
    default: return nil
    }
  }
}

extension TLVNode {
  var json: JSON {
    var members: [(name: String, value: JSON)] = [
      ("tag", .text(tag)), ("name", .optional(name)), ("value", .text(value.hex)),
    ]
    if let children { members.append(("children", .array(children.map(\.json)))) }
    return .members(members)
  }
}
