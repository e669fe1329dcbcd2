import Cryptography
import Keystore
import Scripting
import Support

struct ListKeys: PlainCommand {
  static let signature = Signature(
    "key list", summary: "List the keystore's keys with their check values; it needs no passphrase")

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let records = try workspace.keystore.records()
    let rows = records.map {
      [
        $0.label, $0.kind.rawValue + ($0.kind != .cert && !$0.certificate.isEmpty ? "+cert" : ""),
        $0.summary, $0.checkText,
      ]
    }
    return Report(
      ["keys": .array(records.map { .members($0.report("").fields) })],
      lines: rows.isEmpty
        ? ["No keys. See `help key import`."]
        : Output.table([["LABEL", "TYPE", "ALGORITHM", "CHECK VALUE"]] + rows))
  }
}

struct GenerateKey: Command {
  static let signature = Signature(
    "key generate", ["LABEL"],
    summary: "Generate a random key in the keystore, or in a PKCS#11 token that never gives it up",
    options: [
      .keyType("aes|des|scp|ec|rsa"),
      .init("bits", "N", "The size; by default 128, or 256 for ec and 3072 for rsa"), .masterSet,
    ] + Signature.Option.tokenPlace,
    example: "key generate site --type scp --diversify kdf3")

  let label: String
  let kind: KeyKind
  let bits: Int?
  let diversification: KeySet.Diversification?
  let token: TokenReference?

  init(_ invocation: Invocation) throws {
    label = try invocation.keyLabel()
    kind = try invocation.keyKind()
    bits = try invocation.number("bits")
    diversification = try invocation.keyDiversification(for: kind)
    token = try invocation.tokenReference(label: label, kind: kind)
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let keystore = workspace.keystore
    if let token {
      let record = try keystore.generate(
        in: token, kind: kind, bits: bits, diversification: diversification, label: label)
      Output.notice("Back up the token \(token.token) by its own means: it holds the only copy of this key.")
      return record.report("Generated")
    }
    let record = try keystore.add(
      StoredKey(generating: kind, bits: bits, diversification: diversification, randomness: .system),
      label: label)
    Output.notice("Back up \(workspace.home.keystore) with `key backup`: it holds the only copy of this key.")
    return record.report("Generated")
  }
}

struct DeleteKey: Command {
  static let signature = Signature("key delete", ["LABEL"], summary: "Delete a key from the keystore")

  let label: String

  init(_ invocation: Invocation) throws { label = try invocation.keyLabel() }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    var record: KeyRecord?
    do { record = try workspace.keystore.record(label) } catch ErrorCode.invalidFile {}
    let cards = try workspace.registry.cards(dependingOn: label)
    if let card = cards.first {
      let subject = cards.count == 1 ? "this card" : "these \(cards.count) cards"
      try workspace.user.requireIdentity(
        of: card, because: "Without \(label), nobody can manage \(subject) again: \(cards.abridged).")
    } else {
      try workspace.user.requireConsent(to: "delete the key \(label), and lose whatever depends on it")
    }
    try workspace.keystore.delete(label)
    if let token = record?.token {
      Output.notice("The token \(token.token) keeps the key itself, and `key attach` brings the label back.")
    }
    return Report(["label": .text(label)], lines: ["Deleted the key \(label)."])
  }
}
