import CAPFile
import CardManagement
import Credentials
import Cryptography
import GlobalPlatform
import ISO7816
import Scripting
import Support

/// The arguments of loading a CAP file.
struct LoadArguments {
  static let options: [Signature.Option] = [
    .init("domain", "AID", "The security domain that the file will belong to"),
    .init("load-params", "HEX", "The load parameters field, such as memory quotas"),
    .init(
      "hash", "sha1|sha256|sha384|sha512",
      "Send this hash of the file; with DAP or tokens, sha256 or stronger by default"),
    .init("descriptor", nil, "Include the Descriptor component, as GPShell does and its hashes therefore do"),
    .init("dap-key", "LABEL", "Sign the file for DAP verification with this key"),
    .init("dap-signature", "HEX", "A DAP signature that someone else made"),
    .init(
      "dap-domain", "AID", "The domain that verifies it; by default the one that the file will belong to"),
    .init("extended", "BYTES", "Send LOAD blocks of this size, beyond the specification's 255"),
  ]

  let path: String
  private let domain: AID?
  private let parameters: Bytes
  private let digest: Digest?
  private let dapKey: String?
  private let dapSignature: Bytes?
  private let dapDomain: AID?
  private let extendedSize: Int?
  private let withDescriptor: Bool

  init(_ invocation: Invocation) throws {
    path = invocation[0]
    domain = try invocation.aid("domain")
    dapDomain = try invocation.aid("dap-domain")
    parameters = try invocation.hex(option: "load-params") ?? []
    digest = try invocation.choice("hash") { Digest(rawValue: $0.uppercased()) }
    dapKey = invocation.options["dap-key"]
    dapSignature = try invocation.hex(option: "dap-signature")
    extendedSize = try invocation.number("extended")
    withDescriptor = invocation.has("descriptor")
    guard (256...65535).contains(extendedSize ?? 256) else {
      throw invocation.signature.misuse("--extended is 256 to 65535.")
    }
    guard dapKey == nil || dapSignature == nil else {
      throw invocation.signature.misuse("Give --dap-key or --dap-signature, not both.")
    }
  }

  func plan(in workspace: Workspace, tokenKey: ManagementKey?, needsHash: Bool) throws -> (
    cap: CAPFile, request: (AID) -> ContentRequest
  ) {
    let cap = try CAPFile(path: path)
    workspace.keepSymbols(of: cap)
    let key = try dapKey.map(workspace.secretKey)
    // The digests' names sort by strength.
    let needed = [key, tokenKey].compactMap { $0?.loadFileDigest }.max { $0.rawValue < $1.rawValue }
    var hash = digest ?? needed
    if hash == nil, needsHash || dapSignature != nil { hash = .sha256 }
    var loading = try Loading(
      cap, hash: hash,
      withDescriptor: withDescriptor)
    loading.parameters = parameters
    loading.extendedBlockSize = extendedSize
    let signature = try dapSignature ?? key?.sign(loading.hash)
    return (
      cap,
      { [loading] sender in
        var signed = loading
        signed.signatures = signature.map { [(dapDomain ?? domain ?? sender, $0)] } ?? []
        return .load(signed, into: domain ?? sender)
      }
    )
  }
}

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

  func plan(in workspace: Workspace, tokenKey: ManagementKey?) throws -> (AID) -> [ContentRequest] {
    let request = try load.plan(in: workspace, tokenKey: tokenKey, needsHash: delegation.needsHash).request
    return { [request($0)] }
  }

  func execute(_ requests: [ContentRequest], by manager: CardManager) throws -> Report {
    try manager.perform(requests[0])
    return Report(
      ["loadFile": .text(requests[0].target.description)], lines: ["Loaded \(requests[0].target)."])
  }
}

struct InstallCAP: ContentCommand {
  static let signature = Signature(
    "gp install", ["CAP"],
    summary: "Load a CAP file and install its applets, by default each under its own AID",
    options: [
      .init("replace", nil, "First delete the load file of that AID, with its applications"),
      .init("module", "AID", "Install only this applet"),
      .init("instance", "AID", "The AID for its instance"),
    ] + InstanceArguments.options + LoadArguments.options + Delegation.options,
    example: "gp install MyApplet.cap --replace --yes"
  ).declaring { effects, invocation in
    effects.addsContent = true
    effects.loadFile = invocation.operands[0]
    guard invocation.has("replace") else { return }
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
    replaces = invocation.has("replace")
    module = try invocation.aid("module")
    instance = try invocation.aid("instance")
    if replaces, !delegation.tokens.isEmpty {
      throw Self.signature.misuse(
        "With --token, delete the old file by `gp delete`, which has its own token.")
    }
  }

  func plan(in workspace: Workspace, tokenKey: ManagementKey?) throws -> (AID) -> [ContentRequest] {
    let (cap, request) = try load.plan(in: workspace, tokenKey: tokenKey, needsHash: delegation.needsHash)
    arguments.warnOfLikelyMistake()
    let modules = cap.appletAIDs.filter { module == nil || $0 == module }
    guard (module == nil && instance == nil) || modules.count == 1 else {
      let found = cap.appletAIDs.map(\.description).joined(separator: ", ")
      throw SeshellError(
        .invalidInput,
        "--module must name one applet of \(load.path). It has: \(found.isEmpty ? "none" : found).")
    }
    return {
      [request($0)]
        + modules.map { arguments.request(instance ?? $0, module: $0, loadFile: cap.packageAID, from: cap) }
    }
  }

  func execute(_ requests: [ContentRequest], by manager: CardManager) throws -> Report {
    let file = requests[0].target
    let installs = Array(requests.dropFirst())
    try manager.install(requests[0], instances: installs, replacing: replaces)
    return Report(
      [
        "loadFile": .text(file.description),
        "applications": .array(installs.map { .text($0.target.description) }),
      ],
      lines: ["Loaded \(file)\(installs.isEmpty ? ", a library with no applet" : "")."]
        + installs.map { "Installed \($0.target)." },
      events: installs.map { .installed(application: $0.target) })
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
    let aids = try invocation.operands.map { try AID(hex: $0.text) }
    arguments = try InstanceArguments(invocation)
    request = arguments.request(
      aids[aids.count - 1], module: aids[1], loadFile: aids[0])
    delegation = try Delegation(invocation)
  }

  func plan(in workspace: Workspace, tokenKey: ManagementKey?) -> (AID) -> [ContentRequest] {
    arguments.warnOfLikelyMistake()
    return { _ in [request] }
  }

  func execute(_ requests: [ContentRequest], by manager: CardManager) throws -> Report {
    try manager.perform(request)
    return Report(
      ["aid": .text(request.target.description)], lines: ["Installed \(request.target)."],
      events: [.installed(application: request.target)])
  }
}
