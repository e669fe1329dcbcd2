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
    (tokenKey, receiptKey) = (invocation.options["token-key"], invocation.options["receipt-key"])
    (tokens, receipts, signsOnly) = (
      try list("token"), try list("verify-receipt"), invocation.has("sign-only")
    )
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

/// Sends content requests with their tokens, and gathers their receipts.
final class ContentRun {
  let tokenKey: ManagementKey?
  private let receiptKey: ManagementKey?
  private var tokens: ArraySlice<Bytes>
  private var receipts: [Receipt] = []

  /// The keys are fetched here, so that a missing one stops the command before the card is touched.
  init(_ delegation: Delegation, in workspace: Workspace) throws {
    tokenKey = try delegation.tokenKey.map(workspace.secretKey)
    receiptKey = try delegation.receiptKey.map(workspace.verificationKey)
    tokens = delegation.tokens[...]
  }

  func perform(_ request: ContentRequest, on domain: SecurityDomain) throws {
    let answer = try domain.perform(
      request, token: tokens.popFirst() ?? tokenKey?.sign(request.tokenInput) ?? [])
    do {
      // Some cards answer with bytes of their own, which matter only to someone who expects a receipt.
      guard
        let receipt = receiptKey == nil ? try? Receipt(answer: answer) : try verified(answer, for: request)
      else { return }
      receipts.append(receipt)
    } catch {
      throw SeshellError(error).adding("The card has carried the command out; its answer was \(answer.hex).")
    }
  }

  /// The tokens for `requests`, or the verdict on their receipts.
  func offline(_ requests: [ContentRequest], _ delegation: Delegation) throws -> Report {
    guard delegation.signsOnly else {
      guard delegation.receipts.count == requests.count else {
        throw SeshellError(
          .invalidInput,
          "This command has \(requests.count) receipts, and \(delegation.receipts.count) were given.")
      }
      receipts = try zip(delegation.receipts, requests).map(verified)
      return report
    }
    let signed = try tokenKey.map { key in try requests.map { try key.sign($0.tokenInput).hex } } ?? []
    let dap = requests.flatMap(\.dapSignatures).map(\.hex)
    let hash = requests.compactMap(\.loadFileHash).map(\.hex)
    guard !signed.isEmpty || !hash.isEmpty else {
      throw SeshellError(.invalidInput, "--sign-only needs --token-key.")
    }
    return Report(
      [
        "tokens": .array(signed.map(JSON.text)), "dapSignature": .optional(dap.first),
        "hash": .optional(hash.first),
      ],
      lines: hash.map { "Load file hash \($0)" }
        + (signed.isEmpty ? [] : ["--token \(signed.joined(separator: ","))"])
        + dap.map { "--dap-signature \($0)" })
  }

  var report: Report {
    let isChecked = receiptKey != nil
    let items = receipts.map {
      JSON.object([
        "receipt": .text($0.bytes.hex), "counter": .number($0.counter), "verified": .bool(isChecked),
      ])
    }
    return Report(
      ["receipts": .array(items)],
      lines: receipts.map {
        "Receipt \($0.counter), \(isChecked ? "verified" : "not checked"): \($0.bytes.hex)"
      })
  }

  private func verified(_ answer: Bytes, for request: ContentRequest) throws -> Receipt {
    guard let key = receiptKey, let receipt = try Receipt(answer: answer) else {
      throw SeshellError(
        .invalidResponse,
        "There is no receipt for \(request.name). The card gives one only to a delegated domain, and needs a receipt key."
      )
    }
    guard try receipt.confirms(request, key: key) else {
      throw SeshellError(.wrongKey, "The receipt for \(request.name) does not verify. Check --receipt-key.")
    }
    return receipt
  }
}

/// A command that comes down to INSTALL and DELETE requests.
protocol ContentCommand: Command {
  var delegation: Delegation { get }
  /// Reads its files and keys, and returns how to make its requests for the domain that will send them.
  func plan(in workspace: Workspace, run: ContentRun) throws -> (_ sender: AID) -> [ContentRequest]
  /// Sends the requests, with whatever checks and clean-up go around them, and says what was done.
  func execute(_ requests: [ContentRequest], run: ContentRun, as owner: Owner) throws -> Report
}

extension ContentCommand {
  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let run = try ContentRun(delegation, in: workspace)
    let requests = try plan(in: workspace, run: run)
    if delegation.isOffline {
      return try run.offline(
        requests(workspace.user.settings.access.domain ?? SecurityDomain.usualAID), delegation)
    }
    var report = try workspace.asOwner { try execute(requests($0.domain.aid), run: run, as: $0) }
    report.merge(run.report)
    return report
  }
}
