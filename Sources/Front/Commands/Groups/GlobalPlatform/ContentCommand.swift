import CardManagement
import GlobalPlatform
import ISO7816
import Scripting
import Support
import Workspace

/// Makes a command's requests for the domain that will send them.
typealias ContentPlan = (_ sender: AID) -> [ContentRequest]

/// A command that comes down to INSTALL and DELETE requests.
protocol ContentCommand: Command {
  var delegation: Delegation { get }
  /// Reads its files and keys, before the card is touched.
  func plan(in context: Context, tokenKey: ManagementKey?) throws -> ContentPlan
  /// Has the card carry the requests out, and says what was done.
  func execute(_ requests: [ContentRequest], by manager: CardManager) throws -> Report
}

extension ContentCommand {
  func run(in context: Context) throws -> Report {
    let management = try delegation.management(withKeysFrom: context.keystore)
    let requests = try plan(in: context, tokenKey: management.tokenKey)
    if delegation.isOffline {
      let planned = requests(context.settings.access.domain ?? SecurityDomain.usualAID)
      if delegation.signsOnly { return try signatures(for: planned, tokenKey: management.tokenKey) }
      return try verifyReceipts(for: planned, with: management)
    }
    var report = try context.workspace.managingCard { manager in
      var delegated = manager
      delegated.delegation = management
      return try execute(requests(manager.domain.aid), by: delegated)
    }
    report.merge(receipts(of: management))
    return report
  }

  private func signatures(for requests: [ContentRequest], tokenKey: ManagementKey?) throws -> Report {
    let tokens = try requests.compactMap { request in try tokenKey?.sign(request.tokenInput).hex }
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
        "tokens": .texts(tokens), "dapSignature": .optional(dap.first),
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
