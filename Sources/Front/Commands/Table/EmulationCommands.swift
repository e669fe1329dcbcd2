import Bundles
import Credentials
import FoundationEssentials
import Keystore
import Scripting
import Support
import VPCD

struct Emulate: Command {
  static let signature = Signature(
    "emulate", ["[CRED]"],
    summary: "Authenticate and present a credential, or the wired one, for one tap within 60 seconds",
    options: [
      .init(
        "vpcd", "HOST:PORT", "Be the card in a vpcd reader until the link closes, the time is up or Ctrl-C"),
      .init("detach", nil, "Keep it armed through a power cycle, for a tap on another reader"),
    ], example: "emulate Office"
  ).declaring { effects, _ in
    effects.question = Effects.Question("emulate", "presents a credential")
    effects.needsKeystore = true
  }

  let name: String?
  let endpoint: Endpoint?
  let detaches: Bool

  init(_ invocation: Invocation) throws {
    name = invocation.operands.first?.text
    endpoint = try invocation.options["vpcd"].map(Endpoint.init)
    detaches = invocation.has("detach")
    if detaches, endpoint != nil { throw Self.signature.misuse("--detach and --vpcd do not go together.") }
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    try workspace.withSession { core in
      let credential = try name.map { try workspace.credential($0, in: core, by: interpreter) }
      let presented = (credential ?? core.currentCredential)?.name ?? ""
      try core.emulation.begin(credential, detaching: detaches)
      guard let endpoint else {
        var report = core.stateReport
        report.lines = [
          detaches
            ? "\(presented) is armed for one tap, on any reader."
            : "\(presented) is armed for one tap within 60 seconds."
        ]
        if let notice = core.emulation.notice {
          report.merge(Report(["notice": .text(notice)], lines: [notice]))
        }
        if try core.access().isInReader, !detaches {
          report.lines.append(
            "`tap` is the terminal here. For a tap on another reader, use `end` and then `emulate --detach`.")
        }
        return report
      }
      let served = Result { try serve(core, at: endpoint) }
      try core.returnToManagement()
      var report = core.stateReport
      report.merge(
        try Report(["apdus": .number(served.get())], lines: ["\(presented) answered \(served.get()) APDUs."]))
      return report
    }
  }

  private func serve(_ core: SessionCore, at endpoint: Endpoint) throws -> Int {
    let card = try core.emulation.card()
    let link = try VPCDLink(connectingTo: endpoint)
    return try Interrupt.catching {
      Output.notice("Presenting at \(endpoint). Ctrl-C ends it.")
      core.emulation.notice.map(Output.notice)
      return try link.serve(card, powerCycle: card.reset) {
        core.applyDeadlines()
        return Interrupt.isPending || !card.isPresent
      }
    }
  }
}

struct Tap: Command {
  static let signature = Signature(
    "tap", ["[FIELD=VALUE...]"],
    summary: "Be the terminal: for the presented credential, or else for whatever the card offers",
    options: [
      .init("field", "READER", "Tap the card in this reader instead"),
      .init("bundle", "UUID", "Use this bundle's terminal"),
    ]
  ).declaring { effects, _ in effects.bundleScript = BundleScript.tap.rawValue }

  let fields: FieldArguments
  let reader: String?
  let configuration: UUID?

  init(_ invocation: Invocation) throws {
    fields = try FieldArguments(invocation)
    reader = invocation.options["field"]
    configuration = try invocation.options["bundle"].map(UUID.init(configuration:))
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let values = try fields.read(from: workspace.user)
    let bundle = try configuration.map(workspace.catalog.bundle)
    // The session may hold its own card exclusively, so that card is reached through the session.
    guard let other = try reader.map({ try ReaderChoice($0) }), other != (try? workspace.reader()) else {
      return try workspace.withSession { try $0.emulation.tap(bundle: bundle, fields: values) }
    }
    if case .virtual(let name) = other { _ = try workspace.existingVirtualCard(name) }
    let presented = try workspace.withSession { $0.currentCredential }.flatMap {
      workspace.catalog.find($0.configuration)
    }
    if case .physical = other { try workspace.keystore.openTokens(holding: nil) }
    let card = try other.open(home: workspace.home, user: workspace.user)
    return try Terminal(catalog: workspace.catalog, runner: workspace.bundleRunner)
      .tap(card.field ?? card.wire, bundle: bundle ?? presented, fields: values, dropsField: false)
  }
}
