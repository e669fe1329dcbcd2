import Cryptography
import Keystore
import Scripting
import Support

private let typeOption = Signature.Option(
  "type", KeyKind.allCases.map(\.rawValue).joined(separator: "|"),
  "What kind of key it is; scp is a card's key set")

extension Invocation {
  /// The first operand as a key's label.
  func keyLabel() throws -> String {
    try Keystore.validate(self[0])
    return self[0]
  }

  fileprivate func keyKind() throws -> KeyKind {
    guard let kind = options["type"].flatMap(KeyKind.init) else {
      throw signature.misuse("Give one of the types with --type.")
    }
    return kind
  }
}

extension KeyRecord {
  /// A key set's values come in threes, under AES and then under 3DES.
  fileprivate var checkText: String {
    guard kind == .scp else { return checkValues.joined() }
    return zip(["AES", "3DES"], stride(from: 0, to: checkValues.count, by: 3))
      .map { "\($0) \(checkValues[$1...].prefix(3).joined(separator: " "))" }.joined(separator: ", ")
  }

  fileprivate func report(_ verb: String) -> Report {
    Report(
      [
        "label": .text(label), "type": .text(kind.rawValue), "algorithm": .text(algorithm),
        "kcv": .optional(checkValues.first), "checkValues": .array(checkValues.map(JSON.text)),
        "certificate": .bool(!certificate.isEmpty),
      ], lines: ["\(verb) \(label): \(algorithm), check value \(checkText)."])
  }
}

struct ListKeys: PlainCommand {
  static let signature = Signature(
    "key list", summary: "List the keystore's keys with their check values; it needs no passphrase")

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let records = try workspace.keystore.records()
    let rows = records.map {
      [
        $0.label, $0.kind.rawValue + ($0.kind != .cert && !$0.certificate.isEmpty ? "+cert" : ""),
        $0.algorithm, $0.checkText,
      ]
    }
    return Report(
      ["keys": .array(records.map { .members($0.report("").fields) })],
      lines: rows.isEmpty
        ? ["No keys. See `help key import`."]
        : Output.table([["LABEL", "TYPE", "ALGORITHM", "CHECK VALUE"]] + rows))
  }
}

struct ImportKey: Command {
  static let signature = Signature(
    "key import", ["LABEL"],
    summary: "Import a key from a file, standard input or a hidden prompt, never from an argument",
    options: [
      typeOption,
      .init("file", "FILE", "Hex for aes, des and scp (one key, or ENC MAC DEK); PEM or DER for the rest"),
      .init("kcv", "HEX", "Refuse the key unless it has this check value"),
      .init(
        "diversify", "emv|visa2|kdf3", "Make an scp key set a master set, from which each card's keys derive"),
    ], example: "key import factory --type scp --file Keys/gp-test.key")

  let label: String
  let kind: KeyKind
  let path: String?
  let checkValue: Bytes?
  let diversification: KeySet.Diversification?

  init(_ invocation: Invocation) throws {
    (label, kind, path) = (try invocation.keyLabel(), try invocation.keyKind(), invocation.options["file"])
    checkValue = try invocation.options["kcv"].map(Bytes.init(hex:))
    diversification = invocation.options["diversify"].flatMap(KeySet.Diversification.init)
    guard !invocation.has("diversify") || (diversification != nil && kind == .scp) else {
      throw Self.signature.misuse("--diversify takes one of its methods, and goes with --type scp.")
    }
    // A key typed here would be echoed in "no such file".
    guard path.map({ $0.count >= 32 && $0.allSatisfy(\.isHexDigit) }) != true else {
      throw Self.signature.misuse("--file takes the name of a file, not a key.")
    }
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let file = path == "-" ? nil : path
    if file == nil, workspace.user.isAtTerminal, ![.aes, .des, .scp].contains(kind) {
      throw Self.signature.misuse("A key of type \(kind) does not fit on one line, so give --file.")
    }
    let contents =
      try file.map { Secret(wiping: try Files.read($0, limit: KeyFile.sizeLimit)) }
      ?? workspace.user.secretInput(prompt: "Key in hex (hidden): ", limit: KeyFile.sizeLimit)
    let key = try KeyFile.parse(contents, as: kind, name: file ?? "The key", diversification: diversification)
    if let checkValue, try !key.matches(checkValue: checkValue) {
      throw SeshellError(
        .wrongKey,
        "The key's check value is \(try key.checkValues()[0]), not the one given, so it was not imported. Check both for typing mistakes."
      )
    }
    return try workspace.keystore.add(key, label: label).report("Imported")
  }
}

struct GenerateKey: Command {
  static let signature = Signature(
    "key generate", ["LABEL"], summary: "Generate a random key in the keystore",
    options: [typeOption, .init("bits", "N", "The size; by default 128, or 256 for ec and 3072 for rsa")],
    example: "key generate site --type scp")

  let label: String
  let kind: KeyKind
  let bits: Int?

  init(_ invocation: Invocation) throws {
    (label, kind) = (try invocation.keyLabel(), try invocation.keyKind())
    bits = try invocation.number("bits")
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let record = try workspace.keystore.add(
      StoredKey(generating: kind, bits: bits, randomness: .system), label: label)
    Output.notice("Back up \(workspace.home.keystore): it holds the only copy of this key.")
    return record.report("Generated")
  }
}

struct ExportKey: Command {
  static let signature = Signature(
    "key export", ["LABEL"], summary: "Print a key's certificate, or else its public key, as PEM",
    example: "key export issuer-ca")

  let label: String

  init(_ invocation: Invocation) throws { label = try invocation.keyLabel() }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let record = try workspace.keystore.record(label)
    guard !record.publicKey.isEmpty else {
      throw SeshellError(
        .invalidInput,
        "\(label) has no public part, and secrets never leave the keystore. Copy its file to back it up.")
    }
    let pem =
      record.certificate.isEmpty
      ? try PublicKey(der: record.publicKey).pem() : try Certificate(encoded: record.certificate).pem()
    return Report(
      ["label": .text(label), "pem": .text(pem)], lines: pem.split(separator: "\n").map(String.init))
  }
}

struct DeleteKey: Command {
  static let signature = Signature("key delete", ["LABEL"], summary: "Delete a key from the keystore")

  let label: String

  init(_ invocation: Invocation) throws { label = try invocation.keyLabel() }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    _ = try workspace.keystore.record(label)
    let cards = try workspace.registry.cards(dependingOn: label)
    if let card = cards.first {
      try workspace.user.requireIdentity(
        of: card,
        because: "Without \(label), nobody can manage these cards again: \(cards.joined(separator: ", ")).")
    } else {
      try workspace.user.requireConsent(to: "delete the key \(label), and lose whatever depends on it")
    }
    try workspace.keystore.delete(label)
    return Report(["label": .text(label)], lines: ["Deleted the key \(label)."])
  }
}
