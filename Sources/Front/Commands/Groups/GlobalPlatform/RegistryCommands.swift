import CAPFile
import CardManagement
import GlobalPlatform
import ISO7816
import Scripting
import Support

struct DeleteContent: ContentCommand {
  static let cascade = Option.flag("cascade", "Delete a load file's applications with it")
  static let signature = Signature(
    "gp delete", ["AID"],
    summary: "Delete an application, a domain or a load file; a CAP file stands for its AID",
    options: [cascade] + Delegation.options
  ).declaring { effects, invocation in
    effects.deletion = invocation.withTarget()
    if invocation.has(cascade) {
      effects.question = Effects.Question("gp delete --cascade", "deletes a load file with its applications")
    } else {
      effects.question = Effects.Question("gp delete", "deletes card content")
    }
  }

  private enum Target {
    case aid(AID)
    case capFile(path: String)
  }

  private let target: Target
  let cascades: Bool
  let delegation: Delegation

  init(_ invocation: Invocation) throws {
    cascades = invocation.has(Self.cascade)
    delegation = try Delegation(invocation)
    target = invocation[0].contains(".") ? .capFile(path: invocation[0]) : .aid(try AID(hex: invocation[0]))
  }

  func plan(in context: Context, tokenKey: ManagementKey?) throws -> ContentPlan {
    let aid =
      switch target {
      case .aid(let aid): aid
      case .capFile(let path): try CAPFile(path: path).packageAID
      }
    return { _ in [.delete(aid, withDependants: cascades)] }
  }

  func execute(_ requests: [ContentRequest], by manager: CardManager) throws -> Report {
    let aid = requests[0].target
    try manager.delete(aid, scope: cascades ? .cascade : .targetOnly)
    return Report(["aid": .text(aid.description)], lines: ["Deleted \(aid)."])
  }
}

struct CreateDomain: ContentCommand {
  static let privileges = Option.privileges(
    "Such as DelegatedManagement, AuthorizedManagement or DAPVerification")
  static let parameters = Option.hex(
    "params", "Its C9 parameters; by default this channel's protocol, with extradition and deletion allowed")
  static let signature = Signature(
    "gp create-domain", ["AID"],
    summary: "Install a supplementary security domain; `gp put-keys --sd AID` then gives it keys",
    options: [privileges, parameters] + Delegation.options
  ).declaring { effects, _ in effects.addsContent = true }

  let aid: AID
  let privileges: Privileges
  let parameters: Bytes?
  let delegation: Delegation

  init(_ invocation: Invocation) throws {
    aid = try AID(hex: invocation[0])
    privileges = try invocation[Self.privileges] ?? []
    parameters = try invocation[Self.parameters]
    delegation = try Delegation(invocation)
    let isSignedWithoutCard = delegation.isOffline || !delegation.tokens.isEmpty
    if isSignedWithoutCard, parameters == nil {
      throw Self.signature.misuse(
        "A token that is made without the card needs --params, since the default depends on the card.")
    }
  }

  func plan(in context: Context, tokenKey: ManagementKey?) -> ContentPlan {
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

  func plan(in context: Context, tokenKey: ManagementKey?) -> ContentPlan {
    { sender in [.extradite(target, from: sender, to: domain)] }
  }

  func execute(_ requests: [ContentRequest], by manager: CardManager) throws -> Report {
    try manager.perform(requests[0])
    return Report(
      ["aid": .text(target.description), "domain": .text(domain.description)],
      lines: ["Moved \(target) to \(domain)."])
  }
}

struct UpdateRegistry: ContentCommand {
  static let privileges = Option.privileges(
    "All its new privileges; CardReset makes it the default applet, and `none` removes all")
  static let parameters = Option.hex("params", "The registry update parameters field")
  static let signature = Signature(
    "gp update", ["AID"], summary: "Change an application's privileges or registry parameters",
    options: [privileges, parameters] + Delegation.options)

  let request: ContentRequest
  let privileges: Privileges?
  let delegation: Delegation

  init(_ invocation: Invocation) throws {
    let parameters = try invocation[Self.parameters]
    privileges = try invocation[Self.privileges]
    delegation = try Delegation(invocation)
    guard privileges != nil || parameters != nil else {
      throw Self.signature.misuse("Give --privileges or --params.")
    }
    request = .update(try AID(hex: invocation[0]), privileges: privileges, parameters: parameters ?? [])
  }

  func plan(in context: Context, tokenKey: ManagementKey?) -> ContentPlan {
    { _ in [request] }
  }

  func execute(_ requests: [ContentRequest], by manager: CardManager) throws -> Report {
    try manager.update(request, setting: privileges)
    return Report(["aid": .text(request.target.description)], lines: ["Updated \(request.target)."])
  }
}
