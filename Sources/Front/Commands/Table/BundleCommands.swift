import Bundles
import CAPFile
import Credentials
import GlobalPlatform
import ISO7816
import JavaCardVM
import Scripting
import Support
import VirtualElement

struct NewBundle: Command {
  static let signature = Signature(
    "bundle new", ["CAP..."],
    summary: "Make a bundle, with script templates, from CAP files and their libraries",
    options: [
      .init("out", "DIR", "The folder to make"),
      .init("name", "NAME", "The bundle's name; by default that of the applet's file"),
      .init("module", "AID", "Install only this applet; by default all of them"),
      .init("instance", "AID", "The AID for its instance; by default the applet's own"),
      .init("prefix", "HEX", "Instead, start each instance's AID so, to allow many on a card"),
      .init("params", "HEX", "The install parameters, without the C9 tag"),
      .init("on-card", "LIST", "The AIDs, with commas, of imported packages that the cards have already"),
    ], example: "bundle new MyApplet.cap MyLibrary.cap --out MyBundle")

  let paths: [String]
  let folder: String
  var choices = BundleDraft.Choices()

  init(_ invocation: Invocation) throws {
    guard let folder = invocation.options["out"] else { throw Self.signature.misuse("--out is missing.") }
    paths = invocation.operands.map(\.text)
    self.folder = folder
    choices.name = invocation.options["name"]
    choices.module = try invocation.aid("module")
    choices.instance = try invocation.aid("instance")
    choices.prefix = try invocation.hex(option: "prefix")
    choices.parameters = try invocation.hex(option: "params") ?? []
    choices.preloaded =
      try invocation.options["on-card"]?.split(separator: ",").map { try AID(hex: $0.trimmed) } ?? []
    guard choices.instance == nil || choices.prefix == nil else {
      throw Self.signature.misuse("Give --instance or --prefix, not both.")
    }
    guard (5...10).contains(choices.prefix?.count ?? 5) else {
      throw Self.signature.misuse("--prefix has 5 to 10 bytes.")
    }
    guard choices.parameters.count <= InstallParameters.installDataLimit else {
      throw Self.signature.misuse(InstallParameters.limitRule)
    }
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let draft = try BundleDraft(paths: paths, choices)
    let bundle = try draft.write(to: folder)
    for lacking in draft.expectedImports where !VirtualMachine.provides(lacking.aid) {
      Output.notice("The bundle needs a card that has \(lacking). A new virtual card does not.")
    }
    let configuration = bundle.manifest.configuration.text
    return Report(
      ["configuration": .text(configuration), "name": .text(bundle.manifest.name), "folder": .text(folder)],
      lines: [
        "Made the bundle \(bundle.manifest.name) in \(folder).",
        "Rehearse it with `bundle check`, add it with `catalog add`, then `provision \(configuration)`.",
      ])
  }
}

struct CheckBundle: Command {
  static let signature = Signature(
    "bundle check", ["DIR", "[FIELD=VALUE...]"],
    summary: "Validate a bundle, and rehearse a credential's whole life on a throw-away virtual card",
    options: [
      .init("profile", "jcop3|jcop4", "Model that card"),
      .init("with-keys", nil, "Give the scripts a copy of the keystore; by default their keys are new ones"),
    ], example: "bundle check MyBundle pin=123456"
  ).countingAsTest()

  let folder: String
  let fields: FieldArguments
  let profile: VirtualCard.Profile
  let usesKeys: Bool

  init(_ invocation: Invocation) throws {
    folder = invocation[0]
    usesKeys = invocation.has("with-keys")
    fields = try FieldArguments(invocation, from: 1)
    profile = try invocation.choice("profile") { ["jcop3": .jcop3, "jcop4": .jcop4][$0] } ?? .init()
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let bundle = try AppletBundle(folder: folder)
    try workspace.bundleRunner.check(bundle)
    let values = try bundle.rehearsalValues(given: fields.read(from: workspace.user))
    var profile = profile
    profile.transmissionProtocol = workspace.user.settings.transmissionProtocol ?? .t1
    let rehearsal = try Rehearsal(
      of: bundle, values: values, profile: profile, keysOf: usesKeys ? workspace.home : nil,
      user: workspace.user)
    let (steps, memory) = try rehearsal.run()
    let items = steps.map {
      JSON.object(["name": .text($0.name), "result": .text($0.result), "note": .optional($0.note)])
    }
    let untested = untestedScripts(of: bundle, after: steps)
    var verdict = "passed"
    if !untested.isEmpty {
      verdict = "is valid, and passed the steps that could be run"
      Output.notice("The rehearsal did not run \(untested.joined(separator: ", ")) to the end.")
    }
    return Report(
      [
        "configuration": .text(bundle.manifest.configuration.text), "name": .text(bundle.manifest.name),
        "steps": .array(items), "untested": .array(untested.map(JSON.text)),
        "memory": .object(["persistent": .number(memory.persistent), "transient": .number(memory.transient)]),
      ],
      lines: Output.table(steps.map { [$0.name, $0.result, $0.note ?? ""] }) + [
        "\(bundle.manifest.name) \(verdict). With its code, a credential takes \(memory.persistent) persistent "
          + "bytes and \(memory.transient) transient."
      ])
  }

  /// The files of the scripts that no passed step vouches for: those of skipped steps, `qr.sesh`, and a `tap.sesh`
  /// that has no contactless prefix to select.
  private func untestedScripts(of bundle: AppletBundle, after steps: [Rehearsal.Step]) -> [String] {
    let passed = Set(steps.filter(\.hasPassed).map(\.name))
    let untested = BundleScript.allCases.filter { script in
      let step = script == .authorize ? "wired --authorize" : script.rawValue
      return bundle.has(script) && !passed.contains(step)
    }
    return untested.map { script in "\(script.rawValue).sesh" }
  }
}
