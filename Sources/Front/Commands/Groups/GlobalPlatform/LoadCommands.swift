import CAPFile
import CardManagement
import GlobalPlatform
import ISO7816
import Scripting
import Support

struct LoadCAP: ContentCommand {
  static let signature = Signature(
    "gp load", ["CAP"], summary: "Load a CAP file without installing anything",
    options: LoadArguments.options + Delegation.options
  ).declaring { effects, invocation in
    effects.addsContent = true
    effects.loadFile = invocation.operands[0]
  }

  let load: LoadArguments
  let delegation: Delegation

  init(_ invocation: Invocation) throws {
    load = try LoadArguments(invocation)
    delegation = try Delegation(invocation)
  }

  func plan(in context: Context, tokenKey: ManagementKey?) throws -> ContentPlan {
    let request = try load.plan(in: context, tokenKey: tokenKey, needsHash: delegation.needsHash).request
    return { sender in [request(sender)] }
  }

  func execute(_ requests: [ContentRequest], by manager: CardManager) throws -> Report {
    try manager.perform(requests[0])
    return Report(
      ["loadFile": .text(requests[0].target.description)], lines: ["Loaded \(requests[0].target)."])
  }
}

struct InstallCAP: ContentCommand {
  static let replace = Option.flag("replace", "First delete the load file of that AID, with its applications")
  static let module = Option.aid("module", "Install only this applet")
  static let instance = Option.aid("instance", "The AID for its instance")
  static let signature = Signature(
    "gp install", ["CAP"],
    summary: "Load a CAP file and install its applets, by default each under its own AID",
    options: [replace, module, instance] + InstanceArguments.options + LoadArguments.options
      + Delegation.options,
    example: "gp install MyApplet.cap --replace --yes"
  ).declaring { effects, invocation in
    effects.addsContent = true
    effects.loadFile = invocation.operands[0]
    guard invocation.has(replace) else { return }
    effects.question = Effects.Question(
      "gp install --replace", "deletes the old applets with their data", isCertain: false)
  }

  let load: LoadArguments
  let arguments: InstanceArguments
  let delegation: Delegation
  let replaces: Bool
  let module: AID?
  let instance: AID?

  init(_ invocation: Invocation) throws {
    load = try LoadArguments(invocation)
    arguments = try InstanceArguments(invocation)
    delegation = try Delegation(invocation)
    replaces = invocation.has(Self.replace)
    module = try invocation[Self.module]
    instance = try invocation[Self.instance]
    if replaces, !delegation.tokens.isEmpty {
      throw Self.signature.misuse(
        "With --token, delete the old file by `gp delete`, which has its own token.")
    }
  }

  func plan(in context: Context, tokenKey: ManagementKey?) throws -> ContentPlan {
    let (cap, request) = try load.plan(in: context, tokenKey: tokenKey, needsHash: delegation.needsHash)
    arguments.warnOfLikelyMistake(on: context.output)
    let modules = cap.appletAIDs.filter { module == nil || $0 == module }
    guard (module == nil && instance == nil) || modules.count == 1 else {
      let found = cap.appletAIDs.map(\.description).joined(separator: ", ")
      throw SeshellError(
        .invalidInput,
        "--module must name one applet of \(load.path). It has: \(found.isEmpty ? "none" : found).")
    }
    let installs = modules.map { module in
      arguments.request(instance ?? module, module: module, loadFile: cap.packageAID, from: cap)
    }
    return { sender in [request(sender)] + installs }
  }

  func execute(_ requests: [ContentRequest], by manager: CardManager) throws -> Report {
    let file = requests[0].target
    let installs = Array(requests.dropFirst())
    try manager.install(requests[0], instances: installs, replacing: replaces)
    let applications = installs.map(\.target)
    let loaded = installs.isEmpty ? "Loaded \(file), a library with no applet." : "Loaded \(file)."
    return Report(
      ["loadFile": .text(file.description), "applications": .texts(applications)],
      lines: [loaded] + applications.map { aid in "Installed \(aid)." },
      events: applications.map { aid in .installed(application: aid) })
  }
}

struct Instantiate: ContentCommand {
  static let signature = Signature(
    "gp instantiate", ["LOADFILE", "MODULE", "[INSTANCE]"],
    summary: "Install an applet from a file that is on the card; all three are AIDs",
    options: InstanceArguments.options + Delegation.options
  ).declaring { effects, _ in effects.addsContent = true }

  let arguments: InstanceArguments
  let request: ContentRequest
  let delegation: Delegation

  init(_ invocation: Invocation) throws {
    let loadFile = try AID(hex: invocation[0])
    let module = try AID(hex: invocation[1])
    let instance = invocation.operands.count > 2 ? try AID(hex: invocation[2]) : module
    arguments = try InstanceArguments(invocation)
    request = arguments.request(instance, module: module, loadFile: loadFile)
    delegation = try Delegation(invocation)
  }

  func plan(in context: Context, tokenKey: ManagementKey?) -> ContentPlan {
    arguments.warnOfLikelyMistake(on: context.output)
    return { _ in [request] }
  }

  func execute(_ requests: [ContentRequest], by manager: CardManager) throws -> Report {
    try manager.perform(request)
    return Report(
      ["aid": .text(request.target.description)], lines: ["Installed \(request.target)."],
      events: [.installed(application: request.target)])
  }
}
