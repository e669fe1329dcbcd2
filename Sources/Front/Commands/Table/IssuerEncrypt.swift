import Cryptography
import FoundationEssentials
import Keystore
import Payments
import Scripting
import Support

struct IssuerEncrypt: Command {
  static let signature = Signature(
    "issuer encrypt", summary: "Encrypt a card for a wallet's request, by ECC_V2",
    options: [
      .init(
        "request", "FILE", "JSON with certificates (base64 DER, leaf first), nonce and nonceSignature (hex)"),
      .init("card", "FILE", "JSON with the payload's own keys; - is standard input"),
      .init("root", "FILE", "The certificate, in PEM or DER, that the request's must lead to"),
      .init("activation-data", "FILE", "The network's activation data, not in base64"),
      .init("at", "TIME", "Check dates at this time, such as 2021-06-01 or 2021-06-01T12:00:00Z"),
      .init("out", "FILE", "Write the answer to this file too"),
      .init("explain", nil, "Show every intermediate value, with the keys and the whole card number"),
      .init("ephemeral-key", "FILE", "With --explain: a fixed P-256 key, in hex or PEM, for test vectors"),
      .init("plaintext", "FILE", "With --explain: encrypt this text instead of a card, for test vectors"),
    ], example: "issuer encrypt --request request.json --card card.json --root root.pem")

  let options: [String: String]
  let (requestPath, rootPath, contentPath): (String, String, String)
  let time: Date?
  var explains: Bool { options["explain"] != nil }

  init(_ invocation: Invocation) throws {
    func required(_ name: String) throws -> String {
      guard let path = invocation.options[name] else { throw Self.signature.misuse("--\(name) is missing.") }
      return path
    }
    options = invocation.options
    requestPath = try required("request")
    contentPath = try options["plaintext"] ?? required("card")
    rootPath = try required("root")
    time = try options["at"].map(Date.init(typed:))
    guard !invocation.has("card") || !invocation.has("plaintext") else {
      throw Self.signature.misuse("Give --card or --plaintext, not both.")
    }
    for name in ["ephemeral-key", "plaintext"] where invocation.has(name) && !explains {
      throw Self.signature.misuse("--\(name) is for comparing with test vectors, and needs --explain.")
    }
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let user = workspace.user
    let now = time ?? workspace.clock.date()
    let request = try JSONMembers(file: requestPath, option: "--request", user: user)
    let payload =
      try options["plaintext"] == nil
      ? PassPayload(
        card: JSONMembers(file: contentPath, option: "--card", user: user), request: request, at: now) : nil
    let activation = try options["activation-data"].map {
      try ActivationData(
        user.contents(of: $0, option: "--activation-data"), for: payload?.network, source: $0)
    }
    let rootFile = try Secret(Files.read(rootPath, limit: KeyFile.sizeLimit))
    guard let roots = try? KeyFile(rootFile, as: .cert, name: rootPath) else {
      throw SeshellError(
        .invalidFile,
        "\(rootPath) is not whole certificates in PEM or DER. Give --root the wallet's root certificate.")
    }
    let chain = try WalletChain(request: request, roots: roots.certificates, at: now)
    let plaintext = try payload?.plaintext ?? vectorText(user)
    // It comes from OpenSSL's generator and never from the session's, whose bytes a recording keeps.
    let ephemeral = try fixedKey(user) ?? PrivateKey(generating: .p256)
    let sealed = try PassEncryption(plaintext, to: chain.recipient, ephemeral: ephemeral)

    var answer = Report([
      "encryptedPassData": .base64(sealed.encryptedPassData),
      "ephemeralPublicKey": .base64(sealed.ephemeralPublicKey),
    ])
    if let activation { answer.fields.append(("activationData", .base64(activation.bytes))) }
    answer = try answer.asDocument(savedAt: options["out"], by: user)
    guard explains else { return answer }
    Output.notice("--explain shows the keys and the whole card. Use it with test cards only.")
    let steps = try Self.steps(of: sealed, plaintext, ephemeral, chain)
    return Report(
      fields: answer.fields + [("explain", .members(steps.map { ($0, .text($1)) }))],
      lines: Output.table(steps.map { [$0, $1] }) + answer.lines)
  }

  private static func steps(
    of sealed: PassEncryption, _ plaintext: Secret, _ ephemeral: PrivateKey, _ chain: WalletChain
  )
    throws -> KeyValuePairs<String, String>
  {
    let data = sealed.encryptedPassData
    let shared = sealed.sharedSecret.withBytes(\.hex)
    return [
      "chain": try chain.path.map { try $0.subject() }.joined(separator: " < "),
      "staticPublicKey": try chain.recipient.point().hex,
      "ephemeralPrivateKey": try ephemeral.scalar().withBytes(\.hex),
      "ephemeralPublicKey": sealed.ephemeralPublicKey.hex, "sharedSecret": shared,
      "otherInfo": sealed.otherInfo.hex,
      "kdfInput": "00000001" + shared + sealed.otherInfo.hex, "aesKey": sealed.key.withBytes(\.hex),
      "iv": PassEncryption.iv.hex, "plaintext": plaintext.withBytes { String(decoding: $0, as: UTF8.self) },
      "ciphertext": data.dropLast(PassEncryption.tagSize).hex, "tag": data.suffix(PassEncryption.tagSize).hex,
    ]
  }

  private func vectorText(_ user: User) throws -> Secret {
    var text = try String(
      fileContents: user.contents(of: contentPath, option: "--plaintext"), name: contentPath)
    while text.last == "\n" { text.removeLast() }
    return Secret(text.utf8)
  }

  private func fixedKey(_ user: User) throws -> PrivateKey? {
    guard let path = options["ephemeral-key"] else { return nil }
    let contents = try user.contents(of: path, option: "--ephemeral-key")
    Output.notice(
      "Two cards under one ephemeral key give each other away. Never send this answer to a wallet.")
    if let scalar = try? Bytes(hex: String(fileContents: contents, name: path)),
      (1...33).contains(scalar.count)
    {
      return try PrivateKey(curve: .p256, scalar: Secret(wiping: scalar))
    }
    guard case .privateKey(let key) = try KeyFile.parse(Secret(contents), as: .ec, name: path),
      key.publicKey.curve == .p256
    else {
      throw SeshellError(.invalidFile, "\(path) holds no P-256 private key. Give 32 bytes in hex, or PEM.")
    }
    return key
  }
}

extension Date {
  /// An ISO 8601 date, or a date and time. With no zone, it is UTC.
  fileprivate init(typed text: String) throws(SeshellError) {
    let form = /(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d)?(?:\.\d+)?)?(?:Z|([+-](?:0\d|1[0-4])):?([0-5]\d))?/
    let parts = text.trimmed.uppercased().wholeMatch(of: form)
    let local = "\(parts?.1 ?? "")T\(parts?.2 ?? "00:00")\(parts?.3 ?? ":00")"
    // The parser takes 30 February for a day in March, so the time must come back as it went in.
    guard (try? Date(local + "Z", strategy: .iso8601))?.ISO8601Format() == local + "Z",
      let date = try? Date("\(local)\(parts?.4 ?? "+00"):\(parts?.5 ?? "00")", strategy: .iso8601)
    else {
      throw SeshellError(
        .invalidInput, "--at is not a date. Write it like 2021-06-01 or 2021-06-01T12:00:00Z.")
    }
    self = date
  }
}
