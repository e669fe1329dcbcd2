import GlobalPlatform
import ISO7816
import Scripting
import Support

extension Workspace {
  fileprivate func withContactlessRegistry<Result>(_ body: (ContactlessRegistry) throws -> Result) throws
    -> Result
  {
    try withSession { core in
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
}

struct ListContactless: PlainCommand {
  static let signature = Signature(
    "gp crs list", summary: "List the contactless applications and their groups; it needs no keys")

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let entries = try workspace.withContactlessRegistry { try $0.entries() }.map { ($0, Self.state(of: $0)) }
    let items = entries.map {
      JSON.object([
        "aid": .text($0.aid.description), "state": .text($1), "head": .optional($0.head?.description),
        "members": .array($0.members.map { .text($0.description) }),
      ])
    }
    let rows = entries.map { entry, state in
      let members = entry.members.map(\.description).joined(separator: ", ")
      return [
        entry.aid.description, state,
        entry.head.map { "member of \($0)" } ?? (members.isEmpty ? "" : "head of \(members)"),
      ]
    }
    return Report(["applications": .array(items)], lines: Output.table([["AID", "STATE", "GROUP"]] + rows))
  }

  private static func state(of entry: ContactlessRegistry.Entry) -> String {
    switch entry.activation {
    case 0x00: "deactivated"
    case 0x01: "activated"
    case 0x80: "nonActivatable"
    case let other: other?.hex ?? "unknown"
    }
  }
}

struct ActivateContactless: Command {
  static let signature = Signature(
    "gp crs activate", ["AID..."],
    summary: "Let the field reach applications; a group's head takes its members along")

  let aids: [AID]
  let activates: Bool

  init(_ invocation: Invocation) throws {
    aids = try invocation.operands.map { try AID(hex: $0.text) }
    activates = invocation.signature.name == Self.signature.name
    guard aids.count <= 14 else {
      throw invocation.signature.misuse("One command takes at most 14 applications.")
    }
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    try workspace.withContactlessRegistry { try $0.set(aids, activated: activates) }
    return Report(
      ["applications": .array(aids.map { .text($0.description) }), "activated": .bool(activates)],
      lines: aids.map { "\(activates ? "Activated" : "Deactivated") \($0)." })
  }
}

struct DeactivateContactless: Command {
  static let signature = Signature(
    "gp crs deactivate", ["AID..."], summary: "Hide applications from the field")

  let command: ActivateContactless

  init(_ invocation: Invocation) throws { command = try ActivateContactless(invocation) }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    try command.run(in: workspace, by: interpreter)
  }
}
