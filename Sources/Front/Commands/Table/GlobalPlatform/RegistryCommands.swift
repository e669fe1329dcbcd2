import CAPFile
import CardManagement
import Credentials
import GlobalPlatform
import ISO7816
import Scripting
import Support

struct DeleteContent: ContentCommand {
  static let signature = Signature(
    "gp delete", ["AID"],
    summary: "Delete an application, a domain or a load file; a CAP file stands for its AID",
    options: [.init("cascade", nil, "Delete a load file's applications with it")] + Delegation.options
  ).declaring { effects, invocation in
    effects.deletion = invocation.withTarget
    if invocation.has("cascade") {
      effects.question = Effects.Question("gp delete --cascade", "deletes a load file with its applications")
    } else {
      effects.question = Effects.Question("gp delete", "deletes card content")
    }
  }

  let target: String
  let cascades: Bool
  let delegation: Delegation

  init(_ invocation: Invocation) throws {
    target = invocation[0]
    cascades = invocation.has("cascade")
    delegation = try Delegation(invocation)
    if !target.contains(".") { _ = try AID(hex: target) }
  }

  func plan(in workspace: Workspace, tokenKey: ManagementKey?) throws -> (AID) -> [ContentRequest] {
    let aid =
      target.contains(".")
      ? try CAPFile(path: target).packageAID
      : try AID(hex: target)
    return { _ in [.delete(aid, withDependants: cascades)] }
  }

  func execute(_ requests: [ContentRequest], by manager: CardManager) throws -> Report {
    let aid = requests[0].target
    try manager.delete(aid, scope: cascades ? .cascade : .targetOnly)
    return Report(["aid": .text(aid.description)], lines: ["Deleted \(aid)."])
  }
}

struct CreateDomain: ContentCommand {
  static let signature = Signature(
    "gp create-domain", ["AID"],
    summary: "Install a supplementary security domain; `gp put-keys --sd AID` then gives it keys",
    options: [
      .init("privileges", "LIST", "Such as DelegatedManagement, AuthorizedManagement or DAPVerification"),
      .init(
        "params", "HEX",
        "Its C9 parameters; by default this channel's protocol, with extradition and deletion allowed"),
    ] + Delegation.options
  ).declaring { effects, _ in effects.addsContent = true }

  let aid: AID
  let privileges: Privileges
  let parameters: Bytes?
  let delegation: Delegation

  init(_ invocation: Invocation) throws {
    aid = try AID(hex: invocation[0])
    privileges = try invocation.privileges() ?? []
    parameters = try invocation.hex(option: "params")
    delegation = try Delegation(invocation)
    guard parameters != nil || !(delegation.isOffline || !delegation.tokens.isEmpty) else {
      throw Self.signature.misuse(
        "A token that is made without the card needs --params, since the default depends on the card.")
    }
  }

  func plan(in workspace: Workspace, tokenKey: ManagementKey?) -> (AID) -> [ContentRequest] {
    { _ in [.installDomain(aid, privileges: privileges, parameters: parameters ?? [])] }
  }

  func execute(_ requests: [ContentRequest], by manager: CardManager) throws -> Report {
    try manager.createDomain(aid, privileges: privileges, parameters: parameters)
    return Report(
      ["aid": .text(aid.description)],
      lines: ["Made the domain \(aid). Until `gp put-keys --sd \(aid)`, it uses its parent's keys."])
  }
}

struct Extradite: ContentCommand {
  static let signature = Signature(
    "gp extradite", ["AID", "DOMAIN"],
    summary: "Move an application or a load file to another security domain", options: Delegation.options)

  let target: AID
  let domain: AID
  let delegation: Delegation

  init(_ invocation: Invocation) throws {
    target = try AID(hex: invocation[0])
    domain = try AID(hex: invocation[1])
    delegation = try Delegation(invocation)
  }

  func plan(in workspace: Workspace, tokenKey: ManagementKey?) -> (AID) -> [ContentRequest] {
    { [.extradite(target, from: $0, to: domain)] }
  }

  func execute(_ requests: [ContentRequest], by manager: CardManager) throws -> Report {
    try manager.perform(requests[0])
    return Report(
      ["aid": .text(target.description), "domain": .text(domain.description)],
      lines: ["Moved \(target) to \(domain)."])
  }
}

struct UpdateRegistry: ContentCommand {
  static let signature = Signature(
    "gp update", ["AID"], summary: "Change an application's privileges or registry parameters",
    options: [
      .init(
        "privileges", "LIST",
        "All its new privileges; CardReset makes it the default applet, and `none` removes all"),
      .init("params", "HEX", "The registry update parameters field"),
    ] + Delegation.options)

  let request: ContentRequest
  let privileges: Privileges?
  let delegation: Delegation

  init(_ invocation: Invocation) throws {
    let parameters = try invocation.hex(option: "params")
    privileges = try invocation.privileges()
    delegation = try Delegation(invocation)
    guard privileges != nil || parameters != nil else {
      throw Self.signature.misuse("Give --privileges or --params.")
    }
    request = .update(try AID(hex: invocation[0]), privileges: privileges, parameters: parameters ?? [])
  }

  func plan(in workspace: Workspace, tokenKey: ManagementKey?) -> (AID) -> [ContentRequest] {
    { _ in [request] }
  }

  func execute(_ requests: [ContentRequest], by manager: CardManager) throws -> Report {
    try manager.update(request, setting: privileges)
    return Report(["aid": .text(request.target.description)], lines: ["Updated \(request.target)."])
  }
}

struct StoreRawData: Command {
  static let signature = Signature(
    "gp store-data", ["[HEX...]"],
    summary: "Send data by STORE DATA to the domain, or to an application, in as many blocks as it needs",
    options: [
      .init("file", "FILE", "Take the data from this binary file"),
      .init("to", "AID", "Send it to this application, through INSTALL [for personalization]"),
      .init("direct", nil, "With --to: select the application and open the secure channel to it instead"),
      .init("format", "none|dgi|tlv", "How P1 marks the data; none by default"),
      .init("encrypted", nil, "Mark it as encrypted; `store --encrypt` in raw mode also encrypts"),
      .init("answer", nil, "Ask for response data"),
    ], example: "gp store-data 4203123456 --format tlv"
  ).declaring { effects, _ in effects.carriesSecret = true }

  let data: Bytes
  let path: String?
  let target: AID?
  let format: StoreFormat
  let isDirect: Bool
  let isEncrypted: Bool
  let wantsAnswer: Bool

  init(_ invocation: Invocation) throws {
    data = try invocation.hex()
    path = invocation.options["file"]
    target = try invocation.aid("to")
    format = try invocation.choice("format", StoreFormat.init) ?? .none
    isDirect = invocation.has("direct")
    isEncrypted = invocation.has("encrypted")
    wantsAnswer = invocation.has("answer")
    guard data.isEmpty == (path != nil) else {
      throw Self.signature.misuse("Give the data in hex or in --file.")
    }
    guard target != nil || !isDirect else { throw Self.signature.misuse("--direct goes with --to.") }
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let data = try path.map { try Files.read($0, limit: 0xFFFF) } ?? data
    guard !data.isEmpty else {
      throw SeshellError(.invalidFile, "\(path ?? "The data") is empty, so there is nothing to store.")
    }
    let answer = try workspace.withSession { core in
      let access = try core.managementAccess(for: "`gp`")
      let stored = DataToStore(data, format: format, isEncrypted: isEncrypted, wantsAnswer: wantsAnswer)
      return try access.withSecureChannel(to: isDirect ? target : nil) { card in
        let manager = CardManager(card: card, access: access, consent: workspace.user)
        return try manager.store(stored, in: target, isSelected: isDirect)
      }
    }
    return Report(
      ["data": .text(answer.hex)],
      lines: ["Stored \(data.count) bytes."] + (answer.isEmpty ? [] : [answer.hex]))
  }
}
