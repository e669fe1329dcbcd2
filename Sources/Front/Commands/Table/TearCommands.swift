import Credentials
import Scripting
import Support
import VirtualElement

struct TearVirtualCard: Command {
  static let signature = Signature(
    "virtual tear", ["[N|off]"],
    summary: "Cut a virtual card's power at its Nth persistent write from now, or show what is left of N",
    options: [.virtualCard], example: "virtual tear 2")

  /// `nil` only shows the count, and 0 calls the cut off.
  let count: Int?
  let cardName: String?

  init(_ invocation: Invocation) throws {
    cardName = invocation.options["card"]
    count = try invocation.operands.first.map { operand in
      if operand.text.lowercased() == "off" { return 0 }
      guard let number = Int(operand.text), number >= 1 else {
        throw Self.signature.misuse("N is a whole number from 1.")
      }
      return number
    }
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let (name, card) = try workspace.virtualCard(cardName)
    if let count { try card.cutPower(atWrite: count == 0 ? nil : count) }
    let left = try card.writesUntilPowerCut()
    return Report(
      ["card": .text(name), "write": left.map(JSON.number) ?? .null],
      lines: [
        left.map { "The power of \(name) will be cut at persistent write \($0) from now." }
          ?? "No power cut is set for \(name)."
      ])
  }
}

struct TestTearing: Command {
  static let signature = Signature(
    "virtual tear-test", ["SCRIPT", "CHECK", "[VAR=VALUE...]"],
    summary:
      "Cut the power at each of a script's persistent writes in turn, and run another script after each",
    example: "virtual tear-test transfer.sesh balances-add-up.sesh"
  ).countingAsTest()

  let script: RunScript
  let check: RunScript

  init(_ invocation: Invocation) throws {
    script = RunScript(path: invocation[0], variables: try FieldArguments(invocation, from: 2))
    check = RunScript(path: invocation[1], variables: try FieldArguments(invocation, from: 2))
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    guard case .virtual(let name) = try workspace.reader() else {
      throw SeshellError(.invalidInput, "Only a virtual card's power can be cut. Use --reader virtual.")
    }
    _ = try workspace.withSession { try $0.managementAccess(for: "A tear test") }
    // It holds the card's state while the test runs, and so also after a crash.
    let snapshotName = String("before-tear-test.\(name)".prefix(64))
    let card = try workspace.virtualCard(name).card
    let snapshot = try workspace.home.snapshot(snapshotName)
    guard !Files.exists(snapshot) else {
      throw SeshellError(
        .invalidInput,
        "An unfinished tear test has left the card in the snapshot \(snapshotName). "
          + "Restore that if you need it, then `virtual delete \(snapshotName) --snapshot`.")
    }
    let quiet = Interpreter(table: interpreter.table, functions: interpreter.functions) { _ in }
    try card.saveSnapshot(to: snapshot)
    let outcome = Result {
      try workspace.user.virtualCards.showing(.nothing) {
        var write = 1
        while try round(cuttingAt: write, card, workspace, quiet) {
          try putBack(snapshot, on: card, workspace)
          write += 1
        }
        return write - 1
      }
    }
    try putBack(snapshot, on: card, workspace)
    try VirtualCard.delete(path: snapshot, name: snapshotName)
    let writes = try outcome.get()
    guard writes > 0 else {
      throw SeshellError(
        .expectationFailed,
        "\(script.path) made 0 persistent writes on \(name), so the power was never cut and nothing was tested. "
          + "Have it send the command that changes the applet's data.")
    }
    return Report(
      ["writes": .number(writes)],
      lines: [
        "\(check.path) held after a power cut at each of the \(writes) persistent writes of \(script.path)."
      ])
  }

  /// False if the script ended before that write.
  private func round(cuttingAt write: Int, _ card: VirtualCard, _ workspace: Workspace, _ quiet: Interpreter)
    throws
    -> Bool
  {
    let cards = workspace.user.virtualCards
    try card.cutPower(atWrite: write)
    let earlierCuts = card.counts.powerCuts
    let outcome = Result { try script.run(in: workspace, by: quiet) }
    let wasCut = card.counts.powerCuts > earlierCuts
    if case .failure(let error) = outcome, !wasCut || SeshellError(error).code == .cancelled {
      throw cards.explain(SeshellError(error), withStack: true)
    }
    guard try wasCut || card.writesUntilPowerCut() != nil else {
      throw SeshellError(
        .invalidInput,
        "\(script.path) calls the power cut off, so its writes cannot be tested. "
          + "Take `virtual tear` and `virtual restore` out of it.")
    }
    let place = cards.takePlaceOfPowerCut().map { " (\($0))" } ?? ""
    try card.cutPower(atWrite: nil)
    try workspace.withSession { try $0.cardWasRemoved() }
    try card.wired.reset()
    let earlierCommands = card.counts.commands
    do {
      _ = try check.run(in: workspace, by: quiet)
    } catch {
      throw cards.explain(SeshellError(error), withStack: true)
        .at(wasCut ? "After a power cut at persistent write \(write)\(place)" : "With no power cut")
    }
    guard card.counts.commands > earlierCommands else {
      throw SeshellError(
        .expectationFailed,
        "\(check.path) sent the card no command, so it cannot tell what a power cut left. "
          + "Have it read the applet's data, and `expect` what must hold.")
    }
    return wasCut
  }

  private func putBack(_ snapshot: String, on card: VirtualCard, _ workspace: Workspace) throws {
    try workspace.withSession { try $0.cardWasRemoved() }
    try card.restore(snapshot: snapshot)
  }
}

extension RunScript {
  fileprivate init(path: String, variables: FieldArguments) {
    self.path = path
    self.variables = variables
    onlyChecks = false
    format = nil
    reportPath = nil
  }
}
