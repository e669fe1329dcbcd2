import Decoding
import GlobalPlatform
import ISO7816
import Scripting
import Support

/// Says what the answers in a trace hold, in the terms of `gp info` and `gp list`.
struct ReplyDecoder {
  /// The earlier pages of a GET STATUS, since an entry can straddle two.
  private var pages = Bytes()

  mutating func decode(_ exchange: Conversation.Exchange) -> Report {
    let instruction = Instruction(header: exchange.command)
    var report = Report([
      "instruction": .optional(instruction.name), "sw": .optional(exchange.response?.status.description),
      "meaning": .optional(exchange.response.map { instruction.meaning(of: $0.status) }),
    ])
    guard let response = exchange.response, response.status.isCompleted, !response.data.isEmpty,
      exchange.protection != .unchecked, let command = try? CommandAPDU(bytes: exchange.command)
    else { return report }
    let known = section(of: response, to: command)
    if let (name, section) = known {
      report.fields.append((name, section.json))
      report.lines = Output.table(section.rows)
    }
    if let tree = TLVNode.recognized(in: response.data) {
      report.fields.append(("tlv", .array(tree.map(\.json))))
      if report.lines.isEmpty { report.lines = tree.flatMap(\.lines) }
    }
    return report
  }

  private mutating func section(of response: ResponseAPDU, to command: CommandAPDU) -> (
    String, ShowCardData.Section
  )? {
    let data = response.data
    switch command.ins {
    case 0xA4:
      guard let name = TLV.find(0x84, in: data) else { return nil }
      let fci = JSON.object([
        "aid": .text(name.hex),
        "maxDataLength": TLV.find(0x9F65, in: data).map { .number(Int(clamping: $0.bigEndianValue)) }
          ?? .null,
        "recognition": RecognitionData(in: data).map { ShowCardData.section($0).json } ?? .null,
      ])
      return ("fci", (fci, []))
    case 0x50:
      guard let handshake = try? Handshake(command: command, response: response) else { return nil }
      let json = JSON.object([
        "protocol": .text(handshake.protocolName), "keyVersion": .text(handshake.keyVersion.hex),
        "diversificationData": .text(handshake.diversificationData.hex),
      ])
      let rows = [
        ["Protocol", handshake.protocolName], ["Key version", handshake.keyVersion.hex],
        ["Diversification data", handshake.diversificationData.hex],
      ]
      return ("handshake", (json, rows))
    case 0xF2:
      guard let kind = RegistryEntry.Kind(rawValue: command.p1) else { return nil }
      if command.p2 & 1 == 0 { pages = [] }
      pages += data
      guard response.status != .moreData else { return nil }
      defer { pages = [] }
      let entries = RegistryListing(pages, kind: kind).entries
      let rows = entries.map {
        [$0.aid.description, $0.lifeCycleName, ListContent.details(of: $0, listedBy: "")]
      }
      return entries.isEmpty ? nil : ("registry", (.array(entries.map(ListContent.json)), rows))
    case 0xCA: return Self.object(UInt32(command.p1) << 8 | UInt32(command.p2), in: data)
    default: return nil
    }
  }

  private static func object(_ tag: UInt32, in data: Bytes) -> (String, ShowCardData.Section)? {
    // The interindustry class gets the value without its tag.
    let value = TLV.parseLeading(data).objects.first.flatMap { $0.tag == tag ? $0.value : nil } ?? data
    return switch tag {
    case 0x9F7F: CPLC(value).map { ("cplc", ShowCardData.section($0)) }
    case 0x66: RecognitionData(in: value).map { ("recognition", ShowCardData.section($0)) }
    case 0x67: ("capabilities", ShowCardData.section(CardCapabilities(value)))
    case 0xE0: ("keys", ShowCardData.section(KeyInformation.all(in: value)))
    case 0xFF21: ("resources", ShowCardData.section(CardResources(data)))
    default: nil
    }
  }
}

extension TLVNode {
  var json: JSON {
    let own: [(name: String, value: JSON)] = [
      ("tag", .text(tag)), ("name", .optional(name)), ("value", .text(value.hex)),
    ]
    return .members(own + (children.map { [("children", .array($0.map(\.json)))] } ?? []))
  }
}
