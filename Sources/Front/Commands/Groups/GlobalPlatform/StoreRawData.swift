import CardManagement
import Credentials
import GlobalPlatform
import ISO7816
import Scripting
import Support
import Workspace

struct StoreRawData: Command {
  static let file = Option.file("file", "Take the data from this binary file")
  static let target = Option.aid("to", "Send it to this application, through INSTALL [for personalization]")
  static let direct = Option.flag(
    "direct", "With --to: select the application and open the secure channel to it instead")
  static let format = Option.choice(
    "format", among: [StoreFormat.none, .dgi, .tlv], "How P1 marks the data; none by default")
  static let encrypted = Option.flag(
    "encrypted", "Mark it as encrypted; `store --encrypt` in raw mode also encrypts")
  static let answer = Option.flag("answer", "Ask for response data")
  static let signature = Signature(
    "gp store-data", ["[HEX...]"],
    summary: "Send data by STORE DATA to the domain, or to an application, in as many blocks as it needs",
    options: [file, target, direct, format, encrypted, answer],
    example: "gp store-data 4203123456 --format tlv"
  ).declaring { effects, _ in effects.carriesSecret = true }

  private static let fileSizeLimit = 0xFFFF

  let typedData: Bytes
  let path: String?
  let target: AID?
  let format: StoreFormat
  let isDirect: Bool
  let isEncrypted: Bool
  let wantsAnswer: Bool

  init(_ invocation: Invocation) throws {
    typedData = try invocation.hex()
    path = try invocation[Self.file]
    target = try invocation[Self.target]
    format = try invocation[Self.format] ?? StoreFormat.none
    isDirect = invocation.has(Self.direct)
    isEncrypted = invocation.has(Self.encrypted)
    wantsAnswer = invocation.has(Self.answer)
    let hasOneSource = typedData.isEmpty ? path != nil : path == nil
    guard hasOneSource else { throw Self.signature.misuse("Give the data in hex or in --file.") }
    if isDirect, target == nil { throw Self.signature.misuse("--direct goes with --to.") }
  }

  func run(in context: Context) throws -> Report {
    let bytes = try readData()
    let data = DataToStore(bytes, format: format, isEncrypted: isEncrypted, wantsAnswer: wantsAnswer)
    let answer = try context.workspace.withSession { core in
      let access = try core.managementAccess(for: "`gp`")
      return try access.withSecureChannel(to: isDirect ? target : nil) { card in
        let manager = CardManager(card: card, access: access, consent: context.user)
        return try manager.store(data, in: target, isSelected: isDirect)
      }
    }
    var lines = ["Stored \(bytes.count) bytes."]
    if !answer.isEmpty { lines.append(answer.hex) }
    return Report(["data": .text(answer.hex)], lines: lines)
  }

  private func readData() throws -> Bytes {
    guard let path else { return typedData }
    let bytes = try Files.read(path, limit: Self.fileSizeLimit)
    guard !bytes.isEmpty else {
      throw SeshellError(.invalidFile, "\(path) is empty, so there is nothing to store.")
    }
    return bytes
  }
}
