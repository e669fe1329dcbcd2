import CardManagement
import GlobalPlatform
import ISO7816
import Scripting
import Support

/// The options of delegated management, which every command that changes a card's content takes.
struct Delegation {
  static let options: [Signature.Option] = [
    .init("token-key", "LABEL", "Sign each command's delegated management token with this key"),
    .init("token", "HEX,...", "Tokens that someone else signed, one for each command, in order"),
    .init("receipt-key", "LABEL", "Check each receipt with this key"),
    .init("sign-only", nil, "Print the tokens, DAP signature and hash for the domain in --sd, with no card"),
    .init(
      "verify-receipt", "HEX,...", "Check these receipts for this command with --receipt-key, with no card"),
  ]

  let tokenKey: String?
  let tokens: [Bytes]
  let receiptKey: String?
  let signsOnly: Bool
  let receipts: [Bytes]

  init(_ invocation: Invocation) throws {
    func list(_ option: String) throws -> [Bytes] {
      try invocation.options[option]?.split(separator: ",").map(Bytes.init(hex:)) ?? []
    }
    tokenKey = invocation.options["token-key"]
    receiptKey = invocation.options["receipt-key"]
    tokens = try list("token")
    receipts = try list("verify-receipt")
    signsOnly = invocation.has("sign-only")
    guard tokens.isEmpty || tokenKey == nil else {
      throw invocation.signature.misuse("Give --token or --token-key, not both.")
    }
    guard !invocation.has("verify-receipt") || (receiptKey != nil && !receipts.isEmpty && !signsOnly) else {
      throw invocation.signature.misuse(
        "--verify-receipt takes receipts, needs --receipt-key, and does not go with --sign-only.")
    }
  }

  var needsHash: Bool { tokenKey != nil || !tokens.isEmpty || signsOnly }
  var isOffline: Bool { signsOnly || !receipts.isEmpty }
}

extension Delegation {
  /// The keys are fetched here, so that a missing one stops the command before the card is touched.
  func management(in workspace: Workspace) throws -> DelegatedManagement {
    try DelegatedManagement(
      tokenKey: tokenKey.map(workspace.secretKey), tokens: tokens,
      receiptKey: receiptKey.map(workspace.verificationKey))
  }
}

/// A command that comes down to INSTALL and DELETE requests.
protocol ContentCommand: Command {
  var delegation: Delegation { get }
  /// Reads its files and keys, and returns how to make its requests for the domain that will send them.
  func plan(in workspace: Workspace, tokenKey: ManagementKey?) throws -> (_ sender: AID) -> [ContentRequest]
  /// Has the card carry the requests out, and says what was done.
  func execute(_ requests: [ContentRequest], by manager: CardManager) throws -> Report
}

extension ContentCommand {
  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let management = try delegation.management(in: workspace)
    let requests = try plan(in: workspace, tokenKey: management.tokenKey)
    if delegation.isOffline {
      let planned = requests(workspace.user.settings.access.domain ?? SecurityDomain.usualAID)
      if delegation.signsOnly { return try signatures(for: planned, tokenKey: management.tokenKey) }
      return try verifyReceipts(for: planned, with: management)
    }
    var report = try workspace.managingCard { manager in
      var delegated = manager
      delegated.delegation = management
      return try execute(requests(manager.domain.aid), by: delegated)
    }
    report.merge(receipts(of: management))
    return report
  }

  private func signatures(for requests: [ContentRequest], tokenKey: ManagementKey?) throws -> Report {
    let tokens = try requests.compactMap { try tokenKey?.sign($0.tokenInput).hex }
    let dap = requests.flatMap(\.dapSignatures).map(\.hex)
    let hash = requests.compactMap(\.loadFileHash).map(\.hex)
    guard !tokens.isEmpty || !hash.isEmpty else {
      throw SeshellError(.invalidInput, "--sign-only needs --token-key.")
    }
    var lines = hash.map { "Load file hash \($0)" }
    if !tokens.isEmpty { lines.append("--token \(tokens.joined(separator: ","))") }
    lines += dap.map { "--dap-signature \($0)" }
    return Report(
      [
        "tokens": .array(tokens.map(JSON.text)), "dapSignature": .optional(dap.first),
        "hash": .optional(hash.first),
      ],
      lines: lines)
  }

  private func verifyReceipts(for requests: [ContentRequest], with management: DelegatedManagement) throws
    -> Report
  {
    guard delegation.receipts.count == requests.count else {
      throw SeshellError(
        .invalidInput,
        "This command has \(requests.count) receipts, and \(delegation.receipts.count) were given.")
    }
    for (answer, request) in zip(delegation.receipts, requests) {
      try management.verify(answer, for: request)
    }
    return receipts(of: management)
  }

  private func receipts(of management: DelegatedManagement) -> Report {
    let isChecked = management.verifiesReceipts
    let items = management.receipts.map { receipt in
      JSON.object([
        "receipt": .text(receipt.bytes.hex), "counter": .number(receipt.counter),
        "verified": .bool(isChecked),
      ])
    }
    let lines = management.receipts.map { receipt in
      "Receipt \(receipt.counter), \(isChecked ? "verified" : "not checked"): \(receipt.bytes.hex)"
    }
    return Report(["receipts": .array(items)], lines: lines)
  }
}
