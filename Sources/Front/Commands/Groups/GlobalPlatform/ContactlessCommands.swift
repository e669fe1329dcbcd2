import CardManagement
import Credentials
import GlobalPlatform
import ISO7816
import Scripting
import Support
import Workspace

struct ListContactless: PlainCommand {
  static let signature = Signature(
    "gp crs list", summary: "List the contactless applications and their groups; it needs no keys")

  func run(in context: Context) throws -> Report {
    let entries = try withContactlessRegistry(in: context) { registry in try registry.entries() }
    let items = entries.map { entry in
      JSON.object([
        "aid": .text(entry.aid.description), "state": .text(Self.state(of: entry)),
        "head": .optional(entry.head?.description), "members": .texts(entry.members),
      ])
    }
    let rows = entries.map { entry in [entry.aid.description, Self.state(of: entry), Self.group(of: entry)] }
    return Report(["applications": .array(items)], headings: ["AID", "STATE", "GROUP"], rows: rows)
  }

  private static func state(of entry: ContactlessRegistry.Entry) -> String {
    switch entry.activation {
    case nil: "unknown"
    case .deactivated?: "deactivated"
    case .activated?: "activated"
    case .nonActivatable?: "nonActivatable"
    case let other?: other.value.hex
    }
  }

  private static func group(of entry: ContactlessRegistry.Entry) -> String {
    if let head = entry.head { return "member of \(head)" }
    guard !entry.members.isEmpty else { return "" }
    return "head of " + entry.members.map(\.description).joined(separator: ", ")
  }
}

struct ActivateContactless: Command {
  static let signature = Signature(
    "gp crs activate", ["AID..."],
    summary: "Let the field reach applications; a group's head takes its members along")

  private let targets: ActivationTargets

  init(_ invocation: Invocation) throws { targets = try ActivationTargets(invocation) }

  func run(in context: Context) throws -> Report { try targets.set(activated: true, in: context) }
}

struct DeactivateContactless: Command {
  static let signature = Signature(
    "gp crs deactivate", ["AID..."], summary: "Hide applications from the field")

  private let targets: ActivationTargets

  init(_ invocation: Invocation) throws { targets = try ActivationTargets(invocation) }

  func run(in context: Context) throws -> Report { try targets.set(activated: false, in: context) }
}

private struct ActivationTargets {
  /// As many of the longest AIDs as one short APDU holds.
  private static let limit = 14

  let aids: [AID]

  init(_ invocation: Invocation) throws {
    aids = try invocation.operands.map { operand in try AID(hex: operand.text) }
    guard aids.count <= Self.limit else {
      throw invocation.signature.misuse("One command takes at most \(Self.limit) applications.")
    }
  }

  func set(activated: Bool, in context: Context) throws -> Report {
    try withContactlessRegistry(in: context) { registry in try registry.set(aids, activated: activated) }
    let verb = activated ? "Activated" : "Deactivated"
    return Report(
      ["applications": .texts(aids), "activated": .bool(activated)],
      lines: aids.map { aid in "\(verb) \(aid)." })
  }
}

private func withContactlessRegistry<Result>(
  in context: Context, _ body: (ContactlessRegistry) throws -> Result
)
  throws -> Result
{
  try context.workspace.withSession { core in
    let channel = try core.managementAccess(for: "`gp crs`").channel
    return try channel.link.exclusively {
      guard let registry = try ContactlessRegistry(on: channel) else {
        throw SeshellError(
          .featureUnavailable,
          "The card has no Contactless Registry Service, so all its applets are always reachable.")
      }
      return try body(registry)
    }
  }
}
