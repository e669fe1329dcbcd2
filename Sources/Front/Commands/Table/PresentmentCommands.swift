import Credentials
import FoundationEssentials
import Glibc
import Presentment
import Scripting
import Support

struct CheckEligibility: Command {
  static let signature = Signature(
    "eligible", ["[CRED]"], summary: "Say whether the card, or a credential on it, can be presented")

  let name: String?

  init(_ invocation: Invocation) { name = invocation.operands.first?.text }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let objection = try workspace.withSession { core in
      try core.presentment.objection(toPresenting: nil)
        ?? name.flatMap {
          try core.presentment.objection(toPresenting: workspace.credential($0, in: core, by: interpreter))
        }
    }
    return Report(
      ["eligible": .bool(objection == nil), "reason": .optional(objection?.message)],
      lines: [objection.map { "Not eligible. \($0)" } ?? "Eligible."])
  }
}

struct ChooseDefault: Command {
  static let signature = Signature(
    "default", ["[CRED]"], summary: "Show or choose the credential that `watch` presents",
    options: [.init("clear", nil, "Have no default credential")], example: "default Office")

  let name: String?
  let clears: Bool

  init(_ invocation: Invocation) throws {
    name = invocation.operands.first?.text
    clears = invocation.has("clear")
    if clears, name != nil { throw Self.signature.misuse("Give a credential or --clear, not both.") }
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let chosen = try workspace.withSession { core in
      guard clears || name != nil else { return try core.presentment.defaultCredential() }
      let credential = try name.map { try workspace.credential($0, in: core, by: interpreter) }
      try core.presentment.setDefaultCredential(credential)
      return credential
    }
    return Report(
      ["identifier": .optional(chosen?.identifier.text), "name": .optional(chosen?.name)],
      lines: [chosen.map { "The default credential is \($0.name)." } ?? "There is no default credential."])
  }
}

struct AcquireAssertion: PlainCommand {
  static let signature = Signature(
    "assertion acquire", summary: "Keep this home's other sessions from presenting, for up to 15 seconds")

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    workspace.assertion = try workspace.withSession { try $0.presentment.acquireAssertion() }
    return workspace.assertionReport
  }
}

struct ReleaseAssertion: PlainCommand {
  static let signature = Signature(
    "assertion release", summary: "End the assertion, which starts its cooldown of 15 seconds")

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    // One that has run out may still be released, since a script cannot know how long it took.
    guard let assertion = workspace.assertion else {
      throw SeshellError(
        .invalidSessionState,
        "This session has no assertion to release. One ends with the program that took it.")
    }
    assertion.relinquish()
    workspace.assertion = nil
    return workspace.assertionReport
  }
}

struct ShowAssertion: PlainCommand {
  static let signature = Signature("assertion status", summary: "Show who holds an assertion")

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let (isTransacting, isSuppressed) = try workspace.withSession {
      ($0.presentment.isInTransaction, try $0.presentment.isSuppressed())
    }
    var report = workspace.assertionReport
    if isTransacting { report.lines = ["This session's transaction holds an internal assertion."] }
    report.merge(
      Report(
        ["internal": .bool(isTransacting), "heldElsewhere": .bool(isSuppressed)],
        lines: isSuppressed ? ["Another session of this home holds one."] : []))
    return report
  }
}

struct ShowEvents: PlainCommand {
  static let signature = Signature("events", summary: "Show the session's events since they were last shown")

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    // Entering the session applies the limits that have passed.
    try workspace.withSession { _ in }
    let events = workspace.events.take().map { (time: $0.time.ISO8601Format(), parts: $0.event.parts) }
    let items = events.map { time, parts in
      JSON.members(
        [("time", .text(time)), ("event", .text(parts.name))] + parts.details.map { ($0, .text($1)) })
    }
    let rows = events.map { [$0, $1.name, $1.details.map(\.value).joined(separator: " ")] }
    return Report(["events": .array(items)], lines: rows.isEmpty ? ["No new events."] : Output.table(rows))
  }
}

struct Wait: Command {
  static let signature = Signature(
    "wait", ["SECONDS"], summary: "Let time pass; under --clock manual it passes at once", example: "wait 15")

  let duration: Duration

  init(_ invocation: Invocation) throws {
    guard let seconds = Double(invocation[0].trimmed), (0...86400).contains(seconds) else {
      throw Self.signature.misuse("SECONDS is a number from 0 to 86400, such as 15 or 0.5.")
    }
    duration = .seconds(seconds)
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    try Output.flush()
    if let manual = workspace.manualClock {
      manual.advance(by: duration)
    } else {
      let end = ContinuousClock.now + duration
      while ContinuousClock.now < end {
        try Interrupt.check()
        usleep(10_000)
      }
    }
    return try workspace.withSession { $0.stateReport }
  }
}

extension Workspace {
  fileprivate var assertionReport: Report {
    let seconds = Int(((assertion?.timeLeft ?? .zero) / .seconds(1)).rounded(.up))
    return Report(
      ["assertion": .text(seconds > 0 ? "active" : "invalid"), "secondsLeft": .number(seconds)],
      lines: [
        seconds > 0
          ? "This session holds the assertion for \(seconds) s." : "This session holds no assertion."
      ])
  }
}

extension CredentialSession.Event {
  fileprivate var parts: (name: String, details: KeyValuePairs<String, String>) {
    switch self {
    case .credentialFinishedInstalling(let credential):
      ("credentialFinishedInstalling", ["name": credential.name, "identifier": credential.identifier.text])
    case .fieldStateChanged(let info):
      ("fieldStateChanged", ["info": info == .fieldPresent ? "fieldPresent" : "fieldAbsent"])
    case .connectivityEvent(let event):
      ("connectivityEvent", ["instanceAID": event.instanceApplicationIdentifier.hex, "data": event.data.hex])
    case .presentmentIntentAssertionTimeout: ("presentmentIntentAssertionTimeout", [:])
    case .cardEmulationTimeout: ("cardEmulationTimeout", [:])
    case .sessionInvalidated(let reason): ("sessionInvalidated", ["reason": reason.description])
    }
  }
}
