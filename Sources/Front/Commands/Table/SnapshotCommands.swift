import Credentials
import Scripting
import Support
import VirtualElement

extension Workspace {
  func existingSnapshot(_ name: String) throws -> String {
    let path = try home.snapshot(name)
    guard Files.exists(path) else {
      throw SeshellError(.invalidInput, "There is no snapshot \(name). See `virtual list`.")
    }
    return path
  }
}

struct SnapshotVirtualCard: Command {
  static let signature = Signature(
    "virtual snapshot", ["SNAPSHOT"], summary: "Save a virtual card's persistent state under a name",
    options: [.virtualCard], example: "virtual snapshot installed")

  let name: String
  let cardName: String?

  init(_ invocation: Invocation) {
    name = invocation[0]
    cardName = invocation.options["card"]
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let path = try workspace.home.snapshot(name)
    let (source, card) = try workspace.virtualCard(cardName)
    if Files.exists(path) { try workspace.user.requireConsent(to: "replace the snapshot \(name)") }
    try card.saveSnapshot(to: path)
    return Report(
      ["name": .text(name), "card": .text(source)], lines: ["Saved \(source) as the snapshot \(name)."])
  }
}

struct RestoreVirtualCard: Command {
  static let signature = Signature(
    "virtual restore", ["SNAPSHOT"], summary: "Make a virtual card what a snapshot holds, just powered up",
    options: [.virtualCard], example: "virtual restore installed --yes")

  let name: String
  let cardName: String?

  init(_ invocation: Invocation) {
    name = invocation[0]
    cardName = invocation.options["card"]
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let snapshot = try workspace.existingSnapshot(name)
    let target = try workspace.virtualCardName(cardName)
    let path = try workspace.home.virtualCard(target)
    if Files.exists(path) {
      try workspace.user.requireConsent(to: "replace all that is on the virtual card \(target)")
    }
    if let card = workspace.user.virtualCards.find(path: path) {
      try workspace.withSession { try restore(snapshot, on: card, under: $0) }
    } else {
      try VirtualCard.restore(snapshot: snapshot, to: path, name: target)
    }
    return Report(
      ["name": .text(name), "card": .text(target)], lines: ["Restored \(target) from the snapshot \(name)."])
  }

  /// Raw and wired mode go on as after a reset, unless the snapshot lacks the credential.
  private func restore(_ snapshot: String, on card: VirtualCard, under core: SessionCore) throws {
    if case .cardEmulation = core.state { try core.returnToManagement() }
    try card.restore(snapshot: snapshot)
    guard core.isRaw || core.state != .management else { return }
    do { _ = try core.reset() } catch { Output.notice("Wired mode has ended. \(error)") }
  }
}
