import Cryptography
import Keystore
import Scripting
import Support

struct ImportKey: Command {
  static let signature = Signature(
    "key import", ["LABEL"],
    summary: "Import a key from a file, standard input or a hidden prompt, never from an argument",
    options: [
      .keyType("aes|des|scp|ec|rsa|cert|public|pkcs12"),
      .init(
        "file", "FILE",
        "Hex for aes, des and scp (one key, or ENC MAC DEK); PEM, DER or PKCS #12 for the rest"),
      .keyCheckValue, .masterSet,
      .init(
        "password-file", "FILE",
        "A file whose first line opens an encrypted key; also SESHELL_IMPORT_PASSWORD"),
    ], example: "key import factory --type scp --file Keys/gp-test.key")

  let label: String
  /// `nil` for PKCS #12, whose key may be EC or RSA.
  let kind: KeyKind?
  let path: String?
  let checkValue: Bytes?
  let diversification: KeySet.Diversification?
  let password: WantedSecret

  init(_ invocation: Invocation) throws {
    label = try invocation.keyLabel()
    kind = invocation.options["type"] == "pkcs12" ? nil : try invocation.keyKind()
    path = try invocation.options["file"].flatMap { $0 == "-" ? nil : try invocation.keyFileName($0) }
    checkValue = try invocation.keyCheckValue()
    diversification = try invocation.keyDiversification(for: kind)
    password = .importPassword(file: invocation.options["password-file"])
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let user = workspace.user
    let keystore = workspace.keystore
    if path == nil, user.isAtTerminal, kind?.isSymmetric != true {
      throw Self.signature.misuse("A key of that type does not fit on one line, so give --file.")
    }
    if kind != .cert { try keystore.requireUnused(label) }
    let contents =
      try path.map { Secret(wiping: try Files.read($0, limit: KeyFile.sizeLimit)) }
      ?? user.secretInput(prompt: "Key in hex (hidden): ", limit: KeyFile.sizeLimit)
    let file = try KeyFile(contents, as: kind, name: path ?? "The key", diversification: diversification) {
      try user.secret(password)
    }
    // A CA often answers with a whole chain, in either order.
    let stored = try keystore.records().first { $0.label == label && $0.kind != .cert }
    let certificate = try (stored?.publicKey ?? file.key.publicPart()?.der()).flatMap(file.certificate(for:))
    let key = kind == .cert ? certificate.map(StoredKey.certificate) ?? file.key : file.key
    try checkValue.map(key.require(checkValue:))
    if let certificate { try stored?.confirmReplacing(with: certificate, by: user) }
    let record = try keystore.add(key, label: label, certificate: certificate)
    let others = file.certificates.count - (record.certificate.isEmpty ? 0 : 1)
    if others > 0 {
      Output.notice(
        "A label holds one certificate, so \(others) more in the file stayed out. Import each under its own label."
      )
    }
    return record.report("Imported")
  }
}

struct CombineKey: Command {
  static let signature = Signature(
    "key combine", ["LABEL", "[FILE...]"],
    summary: "Import a key as the XOR of components, each from its own file or hidden prompt",
    options: [
      .keyType("aes|des|scp"),
      .init("components", "N", "How many there are; those without a file are asked for"),
      .init("component-kcv", "HEX,HEX...", "Refuse the components unless they have these check values"),
      .keyCheckValue, .masterSet,
    ], example: "key combine issuer-ac --type des --components 3 --kcv 8BAF47")

  let label: String
  let kind: KeyKind
  let paths: [String]
  let count: Int
  let componentCheckValues: [Bytes]?
  let checkValue: Bytes?
  let diversification: KeySet.Diversification?

  init(_ invocation: Invocation) throws {
    label = try invocation.keyLabel()
    kind = try invocation.keyKind()
    paths = try invocation.operands.dropFirst().map { try invocation.keyFileName($0.text) }
    count = try invocation.number("components") ?? paths.count
    componentCheckValues = try invocation.options["component-kcv"]?.split(separator: ",").map(
      Bytes.init(hex:))
    checkValue = try invocation.keyCheckValue()
    diversification = try invocation.keyDiversification(for: kind)
    guard (2...9).contains(count), paths.count <= count else {
      throw Self.signature.misuse("A key has 2 to 9 components. Name their files, or give their number.")
    }
    if let given = componentCheckValues, given.count != count {
      throw Self.signature.misuse("--component-kcv takes one value for each of the \(count) components.")
    }
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    guard paths.count == count || workspace.user.isAtTerminal else {
      throw Self.signature.misuse("There is no terminal to ask on, so give a file for each component.")
    }
    try workspace.keystore.requireUnused(label)
    let components = try (0..<count).map { try component($0, from: workspace.user) }
    let key = try StoredKey(combining: components, diversification: diversification)
    try checkValue.map { expected in
      do { try key.require(checkValue: expected) } catch { throw SeshellError(error).at("The combined key") }
    }
    var report = try workspace.keystore.add(key, label: label).report("Combined")
    let values = try components.map { try $0.checkValues()[0] }
    report.merge(
      Report(
        ["components": .array(values.map(JSON.text))],
        lines: ["The components' check values are \(values.joined(separator: ", "))."]))
    return report
  }

  private func component(_ index: Int, from user: User) throws -> StoredKey {
    let name = "Component \(index + 1) of \(count)"
    let path = paths.dropFirst(index).first
    let contents =
      try path.map { Secret(wiping: try Files.read($0, limit: KeyFile.sizeLimit)) }
      ?? user.secretInput(prompt: "\(name) in hex (hidden): ", limit: KeyFile.sizeLimit)
    let key = try KeyFile.parse(contents, as: kind, name: path ?? name)
    do {
      if let expected = componentCheckValues?[index] {
        try key.require(checkValue: expected)
      } else if path == nil {
        let typed = try Bytes(hex: user.ask("Its check value, or nothing to go on without: "))
        if !typed.isEmpty { try key.require(checkValue: typed) }
      }
    } catch { throw SeshellError(error).at(name) }
    return key
  }
}

struct AttachKey: Command {
  static let signature = Signature(
    "key attach", ["LABEL"], summary: "Give a label to a key that is in a PKCS#11 token, where it stays",
    options: [.keyType("aes|des|scp|ec|rsa")] + Signature.Option.tokenPlace + [.keyCheckValue, .masterSet],
    example:
      "key attach issuer-ca --type ec --token Site --object root --module /usr/lib/softhsm/libsofthsm2.so")

  let label: String
  let kind: KeyKind
  let reference: TokenReference
  let checkValue: Bytes?
  let diversification: KeySet.Diversification?

  init(_ invocation: Invocation) throws {
    label = try invocation.keyLabel()
    kind = try invocation.keyKind()
    guard let reference = try invocation.tokenReference(label: label, kind: kind) else {
      throw Self.signature.misuse("Name the token with --token.")
    }
    self.reference = reference
    checkValue = try invocation.keyCheckValue()
    diversification = try invocation.keyDiversification(for: kind)
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    try workspace.keystore.attach(reference, kind: kind, diversification: diversification, label: label) {
      key, isExtractable in
      try checkValue.map(key.require(checkValue:))
      if isExtractable {
        Output.notice(
          "The token marks this key as extractable, so another program with the PIN could copy it.")
      }
    }.report("Attached")
  }
}
