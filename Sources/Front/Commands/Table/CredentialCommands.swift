import Credentials
import FoundationEssentials
import ISO7816
import Scripting
import Support

struct ListCredentials: PlainCommand {
  static let signature = Signature("list", summary: "List the credentials on the card")

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    // First, so that the manifests are read while OpenSSL starts.
    workspace.warnOfUnusableBundles()
    let credentials = try workspace.withSession { try $0.credentials.list() }.sorted { $0.name < $1.name }
    for credential in credentials {
      guard let work = credential.unfinished else { continue }
      Output.notice(
        "The \(work == .provision ? "provisioning" : "removal") of \(credential.name) is unfinished. `recover` settles it."
      )
    }
    let listed = try workspace.withSession { core in
      try credentials.map { ($0, try core.access().registry.account(of: $0.identifier)) }
    }
    let rows = listed.map {
      [
        $0.name, workspace.catalog.find($0.configuration)?.manifest.name ?? $0.configuration.text,
        $0.stateName, $0.identifier.text, $1?.summary ?? "",
      ]
    }
    let headings = [
      "NAME", "BUNDLE", "STATE", "IDENTIFIER", listed.contains { $1 != nil } ? "LAST DIGITS" : "",
    ]
    return Report(
      ["credentials": .array(listed.map { .members($0.report.fields + ($1?.report.fields ?? [])) })],
      lines: rows.isEmpty
        ? ["No credentials. `catalog` lists what can be provisioned."]
        : Output.table([headings] + rows))
  }
}

struct Provision: Command {
  static let signature = Signature(
    "provision", ["UUID"], summary: "Install a new credential from the catalog",
    options: [.init("name", "NAME", "What to call it; by default the bundle's name and six hex digits")],
    example: "provision 01234567-89ab-4def-8123-456789abcdef --name Office"
  ).declaring { effects, invocation in
    effects.addsContent = true
    effects.configuration = invocation.operands[0]
  }

  let configuration: UUID
  let name: String?

  init(_ invocation: Invocation) throws {
    configuration = try UUID(configuration: invocation[0])
    name = invocation.options["name"]
    try name.map(Credential.validate(name:))
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let credential = try workspace.withSession { try $0.credentials.provision(configuration, name: name) }
    var report = credential.report
    report.lines = ["Provisioned \(credential.name), \(credential.identifier.text)."]
    report.events = try credential.instances.map { .installed(application: try AID(Bytes($0.instanceAID))) }
    report.events.append(.reached(credential: credential.identifier))
    return report
  }
}

struct DeleteCredential: Command {
  static let signature = Signature(
    "delete", ["CRED"], summary: "Delete a credential from the card", example: "delete Office --yes"
  ).declaring { effects, invocation in
    effects.question = Effects.Question("delete", "deletes a credential and its keys")
    effects.deletion = invocation.withTarget
    effects.deletedCredential = invocation[0]
  }

  let name: String

  init(_ invocation: Invocation) { name = invocation[0] }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let credential = try workspace.withSession { core in
      _ = try core.managementAccess(for: "Deleting")
      let credential = try core.credentials.find(
        named: name, acceptingPrefix: interpreter.isAtPrompt, hasKeys: true)
      try workspace.user.requireConsent(to: "delete \(credential.name) and its keys from the card")
      try core.credentials.delete(credential)
      return credential
    }
    return Report(
      ["identifier": .text(credential.identifier.text), "name": .text(credential.name)],
      lines: ["Deleted \(credential.name)."])
  }
}

struct Recover: PlainCommand {
  static let signature = Signature(
    "recover", summary: "Settle an interrupted provision or delete by asking the card")

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let settled = try workspace.withSession { try $0.credentials.recover() }.map {
      ($0, $0.isInstalled ? "installed" : "removed")
    }
    let items = settled.map {
      JSON.object(["identifier": .text($0.identifier.text), "name": .text($0.name), "result": .text($1)])
    }
    return Report(
      ["recovered": .array(items)],
      lines: settled.isEmpty ? ["Nothing is unfinished."] : settled.map { "\($0.name) is \($1)." })
  }
}

struct ShowLog: PlainCommand {
  static let signature = Signature(
    "log", summary: "Show what was done to this card's credentials from this home")

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let events = try workspace.withSession { try $0.credentials.history() }.map {
      ($0.time.ISO8601Format(), $0)
    }
    let items = events.map {
      JSON.object([
        "time": .text($0), "identifier": .text($1.identifier), "name": .text($1.name),
        "action": .text($1.action),
      ])
    }
    return Report(
      ["entries": .array(items)],
      lines: events.isEmpty ? ["Nothing yet."] : Output.table(events.map { [$0, $1.name, $1.action] }))
  }
}

extension UUID {
  init(configuration text: String) throws(SeshellError) {
    guard let parsed = UUID(uuidString: text.trimmed) else {
      throw SeshellError(
        .invalidInput,
        "That is not a UUID, which is hex digits in groups of 8-4-4-4-12. `catalog` lists the configuration UUIDs."
      )
    }
    self = parsed
  }
}

extension Credential {
  fileprivate var stateName: String {
    switch state {
    case .installationPending: "installationPending"
    case .installed: "installed"
    case .installationFailed: "installationFailed"
    }
  }

  fileprivate var report: Report {
    let instances = instances.map {
      JSON.object([
        "instanceAID": .text($0.instanceAID.hex), "packageAID": .text($0.packageAID.hex),
        "moduleAID": .text($0.moduleAID.hex), "securityDomainAID": .text($0.securityDomainAID.hex),
        "securityDomainKeyInfo": .text($0.securityDomainKeyInfo.hex),
        "lifeCycleState": .text($0.lifeCycleState.hex),
        "instanceType": .text($0.instanceType.rawValue),
      ])
    }
    return Report([
      "identifier": .text(identifier.text), "name": .text(name), "configuration": .text(configuration.text),
      "state": .text(stateName), "unfinished": .optional(unfinished?.rawValue),
      "instances": .array(instances),
    ])
  }
}
