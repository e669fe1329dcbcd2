import CAPFile
import Cryptography
import Decoding
import ISO7816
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

  func run(in context: Context) -> Report {
    Report(["tlv": .array(tree.map(\.json))], lines: tree.flatMap(\.lines))
  }
}

struct DecodeStatus: Command {
  static let after = Option.hex(
    "after", count: 2...Int.max, "The command that it answered, or the start of that")
  static let signature = Signature(
    "decode sw", ["HEX..."], summary: "Say what a status word means",
    options: [after],
    example: "decode sw 6985 --after 80E4")

  let status: StatusWord
  let instruction: Instruction?

  init(_ invocation: Invocation) throws {
    let bytes = try invocation.hex()
    let header = try invocation[Self.after]
    guard bytes.count == 2 else {
      throw Self.signature.misuse("A status word is two bytes, not \(bytes.count).")
    }
    status = StatusWord(UInt16(bytes.bigEndianValue))
    instruction = header.map(Instruction.init)
  }

  func run(in context: Context) -> Report {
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

  private static let directConvention: UInt8 = 0x3B

  let atr: ATR
  let contents: ATR.Contents

  init(_ invocation: Invocation) throws {
    atr = ATR(try invocation.hex())
    do { contents = try atr.contents() } catch {
      throw error.recoded(as: .invalidInput).adding("Check that it was copied whole.")
    }
  }

  func run(in context: Context) -> Report {
    let convention = atr.bytes.first == Self.directConvention ? "direct" : "inverse"
    let protocols = contents.protocols.map { number in "T=\(number)" }
    let interface = interfaceBytes
    let rows =
      [["Convention", convention], ["Protocols", protocols.joined(separator: ", ")]]
      + interface.map { name, value in [name, value.hex] } + [["Historical bytes", historicalText]]
    return Report(
      [
        "atr": .text(atr.description), "convention": .text(convention),
        "protocols": .texts(protocols),
        "interfaceBytes": .members(interface.map { name, value in (name, .text(value.hex)) }),
        "historicalBytes": .text(contents.historicalBytes.hex),
      ], lines: TextTable.lines(rows))
  }

  /// In hex and then in ASCII, with a dot for each byte that is not printable.
  private var historicalText: String {
    let bytes = contents.historicalBytes
    guard !bytes.isEmpty else { return "none" }
    let printable = UInt8(ascii: " ")...UInt8(ascii: "~")
    let shown = bytes.map { byte in printable.contains(byte) ? byte : UInt8(ascii: ".") }
    return "\(bytes.hex) \"\(String(decoding: shown, as: UTF8.self))\""
  }

  /// TA1 onwards. The high nibble of T0, and then of each TD, says which of the next four are there.
  private var interfaceBytes: [(name: String, value: UInt8)] {
    var rest = atr.bytes.dropFirst()
    var found = [(name: String, value: UInt8)]()
    var group = 1
    var indicator = rest.popFirst()
    while let present = indicator {
      indicator = nil
      for (bit, letter) in zip(4..., "ABCD") where (present >> bit) & 1 != 0 {
        guard let value = rest.popFirst() else { break }
        found.append(("T\(letter)\(group)", value))
        if letter == "D" { indicator = value }
      }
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

  func run(in context: Context) throws -> Report {
    let cap = try CAPFile(path: path)
    let size = cap.loadData.count
    let hash = try Digest.sha256.hash(cap.loadData).hex
    var components: [(name: String, size: Int)] = []
    for kind in CAPFile.Component.allCases {
      if let contents = cap[kind] { components.append((kind.name, contents.count)) }
    }
    var rows = [
      ["Package", "\(cap.packageAID) version \(cap.packageVersion)"], ["CAP format", "\(cap.formatVersion)"],
      ["Java Card", cap.javaCardVersion ?? "unknown"],
    ]
    rows += cap.appletAIDs.map { aid in ["Applet", aid.description] }
    rows += cap.imports.map { package in ["Import", "\(package.aid) version \(package.version)"] }
    rows += components.map { name, size in ["Component", "\(name), \(size) bytes"] }
    rows += [["Load size", "\(size) bytes"], ["SHA-256", hash]]
    let imports = cap.imports.map { package in
      JSON.object(["aid": .text(package.aid.description), "version": .text(package.version.description)])
    }
    return Report(
      [
        "packageAID": .text(cap.packageAID.description), "version": .text(cap.packageVersion.description),
        "format": .text(cap.formatVersion.description), "javaCard": .optional(cap.javaCardVersion),
        "applets": .texts(cap.appletAIDs), "imports": .array(imports),
        "components": .members(components.map { name, size in (name, .number(size)) }),
        "loadSize": .number(size),
        "sha256": .text(hash),
      ], lines: TextTable.lines(rows))
  }
}
