import CardManagement
import GlobalPlatform
import ISO7816
import Scripting
import Support
import Workspace

struct LockApplication: Command {
  static let signature = Signature(
    "gp lock", ["AID"], summary: "Lock an application or a domain, so that it cannot be selected",
    options: [LockTarget.associated])

  private let target: LockTarget

  init(_ invocation: Invocation) throws { target = try LockTarget(invocation) }

  func run(in context: Context) throws -> Report { try target.set(locked: true, in: context) }
}

struct UnlockApplication: Command {
  static let signature = Signature(
    "gp unlock", ["AID"], summary: "Unlock an application or a domain", options: [LockTarget.associated])

  private let target: LockTarget

  init(_ invocation: Invocation) throws { target = try LockTarget(invocation) }

  func run(in context: Context) throws -> Report { try target.set(locked: false, in: context) }
}

private struct LockTarget {
  static let associated = Option.flag("associated", "For a domain: its applications too")

  let aid: AID
  let withAssociated: Bool

  init(_ invocation: Invocation) throws {
    aid = try AID(hex: invocation[0])
    withAssociated = invocation.has(Self.associated)
  }

  func set(locked: Bool, in context: Context) throws -> Report {
    try context.workspace.managingCard { manager in
      try manager.set(aid, locked: locked, withAssociated: withAssociated)
    }
    let verb = locked ? "Locked" : "Unlocked"
    return Report(["aid": .text(aid.description), "locked": .bool(locked)], lines: ["\(verb) \(aid)."])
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

  func run(in context: Context) throws -> Report {
    try context.workspace.managingCard { manager in try manager.setLifeCycle(state) }
    return Report(["state": .text(state.rawValue)], lines: ["The card is \(state)."])
  }
}
