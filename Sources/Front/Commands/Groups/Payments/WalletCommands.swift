import CardManagement
import Credentials
import Cryptography
import EMV
import Payments
import Scripting
import Support
import Workspace

struct WalletChallenge: Command {
  static let out = Option.file("out", "Write the request to this file too")
  static let root = Option.file("root", "Write the test CA's root certificate to this file")
  static let signature = Signature(
    "wallet challenge", summary: "Be the wallet: make the request that `issuer encrypt` answers",
    options: [out, root], example: "wallet challenge --out request.json --root root.pem")

  let requestPath: String?
  let rootPath: String?

  init(_ invocation: Invocation) throws {
    requestPath = try invocation[Self.out]
    rootPath = try invocation[Self.root]
  }

  func run(in context: Context) throws -> Report {
    let challenge = try withWallet(in: context) { wallet in try wallet.challenge() }
    if let rootPath, let root = challenge.chain.last {
      let file = OutputFile(rootPath, readableBy: .everyone) { old in
        // A root that someone trusts for real is not overwritten with a test one.
        guard let subject = try? Certificate(encoded: old).subject() else { return false }
        return subject.hasPrefix("CN=seshell test")
      }
      try file.write(Bytes(root.pem().utf8), by: context.user)
    }
    return try Report([
      "certificates": .array(challenge.chain.map { .base64(try $0.der()) }),
      "nonce": .text(challenge.nonce.hex),
      "nonceSignature": .text(challenge.nonceSignature.hex),
    ]).asDocument(savedAt: requestPath, by: context.user)
  }
}

struct WalletAdd: Command {
  static let name = Option.credentialName("What to call the credential")
  static let riskPath = Option.choice(
    "path", among: RiskPath.allCases, "What the server recommends; yellow and orange send a one-time code")
  static let method = Option.choice(
    "via", among: RiskPath.Method.allCases, "How that code is sent; sms by default")
  static let promote = Option.flag("promote", "The issuer promotes yellow to green, with its activation data")
  static let check = Option.flag("check", "Only say whether the account is already on this element")
  static let signature = Signature(
    "wallet add", ["FILE", "[code=DIGITS]"],
    summary: "Be the wallet's server: check the answer of `issuer encrypt`, and provision its card",
    options: [name, riskPath, method, promote, check], example: "wallet add answer.json --name Travel")

  let path: String
  let name: String?
  let onlyChecks: Bool
  let fields: FieldArguments
  var decision = Wallet.Decision()

  init(_ invocation: Invocation) throws {
    path = invocation[0]
    name = try invocation[Self.name]
    onlyChecks = invocation.has(Self.check)
    guard try invocation.assignments(from: 1).allSatisfy({ $0.name == "code" }) else {
      throw Self.signature.misuse("Its only field is code.")
    }
    fields = try FieldArguments(invocation, from: 1)
    decision.path = try invocation[Self.riskPath]
    decision.method = try invocation[Self.method] ?? .sms
    decision.promotes = invocation.has(Self.promote)
  }

  func run(in context: Context) throws -> Report {
    let answer = try JSONMembers(file: path, option: "`wallet add`", from: context.input)
    if onlyChecks {
      return try withWallet(in: context) { wallet in
        try wallet.presence(of: wallet.accountIdentifier(in: answer))
      }
    }
    var decision = decision
    decision.code = try fields.read(from: context.input)["code"]
    let outcome = try withWallet(in: context) { wallet in
      try wallet.add(answer, name: name, decision: decision)
    }
    switch outcome {
    case .codeSent(let code, let risk):
      var pathText = "The \(risk) path"
      if let reason = risk.reasonCode { pathText += " (reason \(reason))" }
      return Report(
        [
          "state": .text("codeRequired"), "path": .text(risk.rawValue),
          "reasonCode": .optional(risk.reasonCode),
          "via": .text(decision.method.rawValue), "oneTimeCode": .text(code),
        ],
        lines: [
          "\(pathText) needs a one-time code, so nothing is provisioned yet.",
          "The holder would get \(code) by \(decision.method). Run `wallet add` again with code=DIGITS.",
        ])
    case .added(let credential, let account, let risk):
      var report = Report(
        [
          "state": .text("added"), "path": .text(risk.rawValue), "reasonCode": .optional(risk.reasonCode),
          "identifier": .text(credential.identifier.text), "name": .text(credential.name),
        ], lines: ["Added \(credential.name) on the \(risk) path: \(account.summary)."])
      report.merge(account.report)
      return report
    }
  }
}

struct WalletCheck: Command {
  static let signature = Signature(
    "wallet check", ["pan=NUMBER|account=ID"], summary: "Say whether an account is already on this element",
    example: "wallet check pan=@-")

  let fields: FieldArguments

  init(_ invocation: Invocation) throws {
    guard try invocation.assignments().allSatisfy({ ["pan", "account"].contains($0.name) }) else {
      throw Self.signature.misuse("Give pan, or the primaryAccountIdentifier as account.")
    }
    fields = try FieldArguments(invocation)
  }

  func run(in context: Context) throws -> Report {
    let values = try fields.read(from: context.input)
    let number = try values["pan"].map { try CardNumber($0) }
    // It would match no identifier, and the card would seem to be absent.
    if let account = values["account"], account.trimmed.isEmpty || (try? CardNumber(account)) != nil {
      throw Self.signature.misuse("account takes a primaryAccountIdentifier. Give a card number as pan.")
    }
    return try withWallet(in: context) { wallet in
      let ofNumber = try number.flatMap(wallet.accountIdentifier(of:))
      return try wallet.presence(of: ofNumber ?? values["account"]?.trimmed)
    }
  }
}

private func withWallet<Result>(in context: Context, _ body: (Wallet) throws -> Result) throws -> Result {
  let workspace = context.workspace
  return try workspace.withSession { core in
    let access = try core.managementAccess(for: "The wallet")
    try access.openTokens()
    return try access.channel.link.exclusively {
      let wallet = try Wallet(
        on: core, keystore: workspace.keystore, registry: workspace.registry,
        store: workspace.stores.walletStore)
      return try body(wallet)
    }
  }
}

extension Wallet {
  fileprivate func presence(of account: String?) throws -> Report {
    let found = try account.flatMap(credential(for:))
    var line = "The wallet has not added that account to this element."
    if let found { line = "The account is on this element, as \(found.name)." }
    return Report(
      [
        "present": .bool(found != nil), "identifier": .optional(found?.identifier.text),
        "name": .optional(found?.name),
      ], lines: [line])
  }
}

extension LinkedAccount {
  var summary: String { "card \(suffix ?? "unknown"), device \(deviceSuffix)" }

  /// Named as PassKit names them.
  var report: Report {
    Report([
      "primaryAccountIdentifier": .text(identifier), "primaryAccountNumberSuffix": .optional(suffix),
      "deviceAccountNumberSuffix": .text(deviceSuffix),
    ])
  }
}
