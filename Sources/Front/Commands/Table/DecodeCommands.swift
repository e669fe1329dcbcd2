import CAPFile
import Cryptography
import Decoding
import ISO7816
import Masking
import Scripting
import Support

struct DecodeTLV: Command {
  static let signature = Signature(
    "decode tlv", ["HEX..."], summary: "Show BER-TLV as a tree, with ISO, GlobalPlatform and EMV tag names",
    example: "decode tlv 6F0A8408A000000151000000")

  let tree: [TLVNode]

  init(_ invocation: Invocation) throws {
    let bytes = try invocation.hex()
    do { tree = try TLVNode.tree(bytes) } catch {
      throw error.adding("Check that it is whole, and leave out the status word.")
    }
    guard !tree.isEmpty else { throw Self.signature.misuse("There is no data object in it.") }
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) -> Report {
    Report(["tlv": .array(tree.map(\.json))], lines: tree.flatMap(\.lines))
  }
}

struct DecodeAPDU: Command {
  static let signature = Signature(
    "decode apdu", ["HEX..."], summary: "Name a command and show its parts",
    example: "decode apdu 80F24002024F0000"
  ).declaring { effects, _ in effects.hexUse = .apdu }

  let command: CommandAPDU

  init(_ invocation: Invocation) throws { command = try CommandAPDU(bytes: invocation.hex()) }

  func run(in workspace: Workspace, by interpreter: Interpreter) -> Report {
    let name = Instruction(header: command.header).name
    let isMasked =
      !command.data.isEmpty && Redaction.carriesSecret(command.bytes) && !workspace.user.settings.showsSecrets
    let isReaders = command.cla == 0xFF
    let isProtected = !isReaders && command.cla & (command.cla & 0x40 == 0 ? 0x0C : 0x20) != 0
    let isChained = !isReaders && command.cla & 0x10 != 0
    let form = (command.data.isEmpty ? 1 : 3) + (command.expectedLength == nil ? 0 : 1)
    let tree = isMasked || isProtected ? nil : TLVNode.recognized(in: command.data)
    // As in `decode trace`, the text shows no card number and JSON does.
    let shownData =
      workspace.user.settings.showsSecrets ? command.data : Redaction.maskingCardNumbers(in: command.data)
    let shownTree = tree == nil ? nil : TLVNode.recognized(in: shownData)
    let traits = [
      isReaders ? "for the reader" : command.cla & 0x80 == 0 ? "interindustry" : "proprietary",
      isReaders ? nil : "channel \(command.logicalChannel)", isProtected ? "secure messaging" : nil,
      isChained ? "more of the chain follows" : nil,
    ]
    let rows = [
      ["CLA", "\(command.cla.hex) (\(traits.compactMap { $0 }.joined(separator: ", ")))"],
      ["INS", command.ins.hex + (name.map { " (\($0))" } ?? "")],
      ["P1 P2", "\(command.p1.hex) \(command.p2.hex)"],
      ["Case", "\(form), \(command.isExtended ? "extended" : "short")"],
      ["Le", command.expectedLength.map(String.init) ?? "none"], ["Lc", "\(command.data.count)"],
      ["Data", isMasked ? "[masked]" : command.data.isEmpty ? "none" : shownData.hex],
    ]
    var lines = Output.table(rows) + (shownTree ?? []).flatMap(\.lines).map { "  " + $0 }
    if !isMasked, shownData != command.data { lines.append(Redaction.cardNumberNote) }
    return Report(
      [
        "instruction": .optional(name), "cla": .text(command.cla.hex), "ins": .text(command.ins.hex),
        "p1": .text(command.p1.hex), "p2": .text(command.p2.hex), "lc": .number(command.data.count),
        "data": isMasked ? .null : .text(command.data.hex),
        "le": command.expectedLength.map(JSON.number) ?? .null,
        "case": .number(form), "extended": .bool(command.isExtended),
        "channel": isReaders ? .null : .number(command.logicalChannel), "secureMessaging": .bool(isProtected),
        "chained": .bool(isChained), "tlv": tree.map { .array($0.map(\.json)) } ?? .null,
      ], lines: lines)
  }
}

struct DecodeStatus: Command {
  static let signature = Signature(
    "decode sw", ["HEX..."], summary: "Say what a status word means",
    options: [.init("after", "HEX", "The command that it answered, or the start of that")],
    example: "decode sw 6985 --after 80E4")

  let status: StatusWord
  let instruction: Instruction?

  init(_ invocation: Invocation) throws {
    let bytes = try invocation.hex()
    let header = try invocation.options["after"].map(Bytes.init(hex:))
    guard bytes.count == 2 else {
      throw Self.signature.misuse("A status word is two bytes, not \(bytes.count).")
    }
    if let header, header.count < 2 { throw Self.signature.misuse("--after takes at least CLA and INS.") }
    status = StatusWord(UInt16(bytes.bigEndianValue))
    instruction = header.map(Instruction.init)
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) -> Report {
    let meaning = instruction?.meaning(of: status) ?? status.meaning
    return Report(
      ["sw": .text(status.description), "meaning": .text(meaning)], lines: ["\(status) \(meaning)"],
      status: status)
  }
}

struct DecodeATR: Command {
  static let signature = Signature(
    "decode atr", ["HEX..."], summary: "Check an answer to reset and show what it offers",
    example: "decode atr 3B80800101")

  let atr: ATR
  let contents: ATR.Contents

  init(_ invocation: Invocation) throws {
    atr = ATR(try invocation.hex())
    do { contents = try atr.contents() } catch {
      throw SeshellError(.invalidInput, error.message).adding("Check that it was copied whole.")
    }
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) -> Report {
    let convention = atr.bytes.first == 0x3B ? "direct" : "inverse"
    let protocols = contents.protocols.map { "T=\($0)" }
    let historical = contents.historicalBytes
    let text = String(decoding: historical.map { (0x20...0x7E).contains($0) ? $0 : 0x2E }, as: UTF8.self)
    let interface = interfaceBytes
    return Report(
      [
        "atr": .text(atr.description), "convention": .text(convention),
        "protocols": .array(protocols.map(JSON.text)),
        "interfaceBytes": .members(interface.map { ($0.name, .text($0.value.hex)) }),
        "historicalBytes": .text(historical.hex),
      ],
      lines: Output.table(
        [["Convention", convention], ["Protocols", protocols.joined(separator: ", ")]]
          + interface.map { [$0.name, $0.value.hex] }
          + [["Historical bytes", historical.isEmpty ? "none" : "\(historical.hex) \"\(text)\""]]))
  }

  /// TA1 onwards. The high nibble of T0, and then of each TD, says which of the next four are there.
  private var interfaceBytes: [(name: String, value: UInt8)] {
    var rest = atr.bytes.dropFirst()
    var found = [(name: String, value: UInt8)]()
    var group = 1
    var indicator = rest.popFirst()
    while let present = indicator {
      for (bit, letter) in zip(4..., "ABCD") where present >> bit & 1 != 0 {
        if let value = rest.popFirst() { found.append(("T\(letter)\(group)", value)) }
      }
      indicator = found.last.flatMap { $0.name == "TD\(group)" ? $0.value : nil }
      group += 1
    }
    return found
  }
}

struct DecodeCAP: Command {
  static let signature = Signature(
    "decode cap", ["CAP"], summary: "Show a CAP file's package, applets, imports, components and hash",
    example: "decode cap Applets/Badge/Badge.cap")

  let path: String

  init(_ invocation: Invocation) { path = invocation[0] }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let cap = try CAPFile(path: path)
    let size = cap.loadData.count
    let hash = try Digest.sha256.hash(cap.loadData).hex
    let components = CAPFile.Component.allCases.compactMap { kind in cap[kind].map { (kind.name, $0.count) } }
    var rows = [
      ["Package", "\(cap.packageAID) version \(cap.packageVersion)"], ["CAP format", "\(cap.formatVersion)"],
      ["Java Card", cap.javaCardVersion ?? "unknown"],
    ]
    rows += cap.appletAIDs.map { ["Applet", $0.description] }
    rows += cap.imports.map { ["Import", "\($0.aid) version \($0.version)"] }
    rows += components.map { ["Component", "\($0), \($1) bytes"] }
    rows += [["Load size", "\(size) bytes"], ["SHA-256", hash]]
    let imports = cap.imports.map {
      JSON.object(["aid": .text($0.aid.description), "version": .text($0.version.description)])
    }
    return Report(
      [
        "packageAID": .text(cap.packageAID.description), "version": .text(cap.packageVersion.description),
        "format": .text(cap.formatVersion.description), "javaCard": .optional(cap.javaCardVersion),
        "applets": .array(cap.appletAIDs.map { .text($0.description) }), "imports": .array(imports),
        "components": .members(components.map { ($0, .number($1)) }), "loadSize": .number(size),
        "sha256": .text(hash),
      ], lines: Output.table(rows))
  }
}
