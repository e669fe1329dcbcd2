import GlobalPlatform
import ISO7816
import Scripting
import Support

private let associatedOption = Signature.Option("associated", nil, "For a domain: its applications too")

struct LockApplication: Command {
  static let signature = Signature(
    "gp lock", ["AID"], summary: "Lock an application or a domain, so that it cannot be selected",
    options: [associatedOption])

  let aid: AID
  let locks: Bool
  let withAssociated: Bool

  init(_ invocation: Invocation) throws {
    aid = try AID(hex: invocation[0])
    withAssociated = invocation.has("associated")
    locks = invocation.signature.name == Self.signature.name
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    try workspace.managingCard { try $0.set(aid, locked: locks, withAssociated: withAssociated) }
    return Report(
      ["aid": .text(aid.description), "locked": .bool(locks)],
      lines: ["\(locks ? "Locked" : "Unlocked") \(aid)."])
  }
}

struct UnlockApplication: Command {
  static let signature = Signature(
    "gp unlock", ["AID"], summary: "Unlock an application or a domain", options: [associatedOption])

  let command: LockApplication

  init(_ invocation: Invocation) throws { command = try LockApplication(invocation) }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    try command.run(in: workspace, by: interpreter)
  }
}

struct SetLifeCycle: Command {
  static let signature = Signature(
    "gp life-cycle", [CardLifeCycle.allCases.map(\.rawValue).joined(separator: "|")],
    summary: "Move the card to a life cycle state; only locked can be undone, by secured",
    example: "gp life-cycle secured --irreversible CARD-ID"
  ).declaring { effects, invocation in
    let mayLock =
      !invocation.operands[0].isLiteral || invocation[0].lowercased() == CardLifeCycle.locked.rawValue
    if mayLock { effects.question = Effects.Question("gp life-cycle locked", "locks the card") }
  }

  let state: CardLifeCycle

  init(_ invocation: Invocation) throws {
    guard let state = CardLifeCycle(rawValue: invocation[0].lowercased()) else {
      throw Self.signature.misuse("That is no life cycle state.")
    }
    self.state = state
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    try workspace.managingCard { try $0.setLifeCycle(state) }
    return Report(["state": .text(state.rawValue)], lines: ["The card is \(state)."])
  }
}
