import Bundles
import Credentials
import Scripting
import Support

struct EnterWired: Command {
  static let signature = Signature(
    "wired", ["CRED"], summary: "Select a credential and talk to it; APDUs cannot leave it",
    options: [.init("authorize", nil, "Authenticate, and arm it for one transaction over the wire")],
    example: "wired Office"
  ).declaring { effects, invocation in
    guard invocation.has("authorize") else { return }
    effects.question = Effects.Question("wired --authorize", "presents a credential")
  }

  let name: String
  let authorizes: Bool

  init(_ invocation: Invocation) {
    name = invocation[0]
    authorizes = invocation.has("authorize")
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    try workspace.withSession { core in
      try core.wired.enter(workspace.credential(name, in: core, by: interpreter), authorizing: authorizes)
      var report = core.stateReport
      if let wired = core.currentCredential { report.events = [.reached(credential: wired.identifier)] }
      return report
    }
  }
}

struct EnterRaw: PlainCommand {
  static let signature = Signature("raw", summary: "Talk to the whole card, with no credential and no guard")
    .declaring { effects, _ in effects.placeInBatch = .anywhere }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    try workspace.withSession { core in
      try core.wired.enterRaw()
      return core.stateReport
    }
  }
}

struct EndMode: PlainCommand {
  static let signature = Signature("end", summary: "Leave wired mode, raw mode or emulation").declaring {
    effects, _ in effects.placeInBatch = .anywhere
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    try workspace.withSession { core in
      guard core.isRaw || core.state != .management else {
        throw SeshellError(.invalidSessionState, "The session is in management, so there is nothing to end.")
      }
      try core.returnToManagement()
      return core.stateReport
    }
  }
}

/// A command that runs one of the wired credential's scripts.
protocol BundleScriptCommand: Command {
  static var script: BundleScript { get }
  var arguments: BundleScriptArguments { get }
  init(arguments: BundleScriptArguments)
}

struct BundleScriptArguments {
  static let credentialOption = Option.text("credential", "CRED", "Enter wired mode for this one command")
    .declaring { effects, name in effects.wiredCredential = name }

  let credential: String?
  let fields: FieldArguments
}

extension BundleScriptCommand {
  init(_ invocation: Invocation) throws {
    self.init(
      arguments: BundleScriptArguments(
        credential: invocation.options["credential"], fields: try FieldArguments(invocation)))
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let fields = try arguments.fields.read(from: workspace.user)
    return try workspace.withSession { core in
      guard let name = arguments.credential else { return try core.wired.run(Self.script, fields: fields) }
      let credential = try workspace.credential(name, in: core, by: interpreter)
      if case .wired(let current) = core.state, current.identifier == credential.identifier {
        return try core.wired.run(Self.script, fields: fields)
      }
      _ = try core.managementAccess(for: "--credential")
      return try core.wired.visit(credential) { try core.wired.run(Self.script, fields: fields) }
    }
  }
}

extension Effects {
  fileprivate mutating func runs(_ script: BundleScript) {
    bundleScript = script.rawValue
    exporter = .bundle
    question = Question(script.rawValue, "may replace what a credential holds", isCertain: false)
  }
}

struct ExchangeKeys: BundleScriptCommand {
  static let script = BundleScript.exchangeKeys
  static let signature = Signature(
    "exchange-keys", summary: "Run the bundle's key exchange",
    options: [BundleScriptArguments.credentialOption]
  ).declaring { effects, _ in
    effects.runs(.exchangeKeys)
    effects.needsKeystore = true
  }

  let arguments: BundleScriptArguments
}

struct Personalize: BundleScriptCommand {
  static let script = BundleScript.personalize
  static let signature = Signature(
    "personalize", ["[FIELD=VALUE...]"],
    summary: "Run the bundle's personalization; @FILE or @- gives a value",
    options: [BundleScriptArguments.credentialOption], example: "personalize label=\"Two words\" pin=@-"
  ).declaring { effects, _ in effects.runs(.personalize) }

  let arguments: BundleScriptArguments
}

struct Maintain: BundleScriptCommand {
  static let script = BundleScript.maintain
  static let signature = Signature(
    "maintain", ["[FIELD=VALUE...]"], summary: "Run the bundle's maintenance script, if it has one",
    options: [BundleScriptArguments.credentialOption]
  ).declaring { effects, _ in effects.runs(.maintain) }

  let arguments: BundleScriptArguments
}
