import Credentials
import Cryptography
import EMV
import Payments
import Scripting
import Support

struct WalletChallenge: Command {
  static let signature = Signature(
    "wallet challenge", summary: "Be the wallet: make the request that `issuer encrypt` answers",
    options: [
      .init("out", "FILE", "Write the request to this file too"),
      .init("root", "FILE", "Write the test CA's root certificate to this file"),
    ], example: "wallet challenge --out request.json --root root.pem")

  let requestPath: String?
  let rootPath: String?

  init(_ invocation: Invocation) {
    requestPath = invocation.options["out"]
    rootPath = invocation.options["root"]
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let challenge = try workspace.withWallet { try $0.challenge() }
    if let rootPath, let root = challenge.chain.last {
      try KeyOutputFile(path: rootPath, mode: 0o644).write(Bytes(root.pem().utf8), by: workspace.user) {
        // A root that someone trusts for real is not overwritten with a test one.
        (try? Certificate(encoded: $0).subject().hasPrefix("CN=seshell test")) == true
      }
    }
    return try Report([
      "certificates": .array(challenge.chain.map { .base64(try $0.der()) }),
      "nonce": .text(challenge.nonce.hex),
      "nonceSignature": .text(challenge.nonceSignature.hex),
    ]).asDocument(savedAt: requestPath, by: workspace.user)
  }
}

struct WalletAdd: Command {
  static let signature = Signature(
    "wallet add", ["FILE", "[code=DIGITS]"],
    summary: "Be the wallet's server: check the answer of `issuer encrypt`, and provision its card",
    options: [
      .init("name", "NAME", "What to call the credential"),
      .init(
        "path", "green|yellow|orange", "What the server recommends; yellow and orange send a one-time code"),
      .init("via", "sms|call|app", "How that code is sent; sms by default"),
      .init("promote", nil, "The issuer promotes yellow to green, with its activation data"),
      .init("check", nil, "Only say whether the account is already on this element"),
    ], example: "wallet add answer.json --name Travel")

  let path: String
  let name: String?
  let onlyChecks: Bool
  let fields: FieldArguments
  var decision = Wallet.Decision()

  init(_ invocation: Invocation) throws {
    func choice<Value: RawRepresentable<String> & CaseIterable>(_ option: String) throws -> Value? {
      guard let text = invocation.options[option] else { return nil }
      guard let value = Value(rawValue: text.lowercased()) else {
        throw Self.signature.misuse(
          "--\(option) is one of \(Value.allCases.map(\.rawValue).joined(separator: ", ")).")
      }
      return value
    }
    path = invocation[0]
    name = invocation.options["name"]
    onlyChecks = invocation.has("check")
    try name.map(Credential.validate(name:))
    guard try invocation.assignments(from: 1).allSatisfy({ $0.name == "code" }) else {
      throw Self.signature.misuse("Its only field is code.")
    }
    fields = try FieldArguments(invocation, from: 1)
    decision.path = try choice("path")
    decision.method = try choice("via") ?? .sms
    decision.promotes = invocation.has("promote")
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let answer = try JSONMembers(file: path, option: "`wallet add`", user: workspace.user)
    if onlyChecks {
      return try workspace.withWallet { try $0.presence(of: $0.accountIdentifier(in: answer)) }
    }
    var decision = decision
    decision.code = try fields.read(from: workspace.user)["code"]
    switch try workspace.withWallet({ try $0.add(answer, name: name, decision: decision) }) {
    case .codeSent(let code, let risk):
      return Report(
        [
          "state": .text("codeRequired"), "path": .text(risk.rawValue),
          "reasonCode": .optional(risk.reasonCode),
          "via": .text(decision.method.rawValue), "oneTimeCode": .text(code),
        ],
        lines: [
          "The \(risk) path\(risk.reasonCode.map { " (reason \($0))" } ?? "") needs a one-time code, so nothing is provisioned yet.",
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

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let values = try fields.read(from: workspace.user)
    let number = try values["pan"].map { try CardNumber($0) }
    // It would match no identifier, and the card would seem to be absent.
    if let account = values["account"], account.trimmed.isEmpty || (try? CardNumber(account)) != nil {
      throw Self.signature.misuse("account takes a primaryAccountIdentifier. Give a card number as pan.")
    }
    return try workspace.withWallet { wallet in
      try wallet.presence(of: number.flatMap(wallet.accountIdentifier(of:)) ?? values["account"]?.trimmed)
    }
  }
}

extension Workspace {
  fileprivate func withWallet<Result>(_ body: (Wallet) throws -> Result) throws -> Result {
    // The store is beside the keystore, which a replay moves to a folder of its own.
    let store = Files.parent(of: keystore.path) + "/wallet.db"
    return try withSession { core in
      let access = try core.managementAccess(for: "The wallet")
      try access.openTokens()
      return try access.channel.link.exclusively {
        try body(Wallet(on: core, keystore: keystore, registry: registry, store: store))
      }
    }
  }
}

extension Wallet {
  fileprivate func presence(of account: String?) throws -> Report {
    let found = try account.flatMap(credential(for:))
    return Report(
      [
        "present": .bool(found != nil), "identifier": .optional(found?.identifier.text),
        "name": .optional(found?.name),
      ],
      lines: [
        found.map { "The account is on this element, as \($0.name)." }
          ?? "The wallet has not added that account to this element."
      ])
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
