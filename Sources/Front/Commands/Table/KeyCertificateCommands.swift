import Credentials
import Cryptography
import Keystore
import Presentment
import Scripting
import Support

/// Where a public key, a certificate or a request goes: to standard output as PEM, or to a file.
private struct PublicOutput {
  static let options: [Signature.Option] = [
    .init("out", "FILE", "Write to this file instead of standard output"),
    .init("format", "pem|der", "By default pem, or der for a file whose name ends in .der"),
  ]

  let path: String?
  let isDER: Bool

  init(_ invocation: Invocation) throws {
    path = invocation.options["out"].flatMap { $0 == "-" ? nil : $0 }
    let format =
      invocation.options["format"]?.lowercased()
      ?? (path?.lowercased().hasSuffix(".der") == true ? "der" : "pem")
    isDER = format == "der"
    guard format == "pem" || (isDER && path != nil) else {
      throw invocation.signature.misuse("The format is pem, or with --out also der.")
    }
  }

  func emit(_ what: String, label: String?, pem: String, der: Bytes, by user: User) throws -> Report {
    if let path {
      try KeyOutputFile(path: path, mode: 0o644).write(
        isDER ? der : Bytes(pem.utf8), by: user, isReplaceable: Self.isPublic)
    }
    return Report(
      ["label": .optional(label), "pem": .text(pem), "file": .optional(path)],
      lines: path.map { ["Wrote the \(what) to \($0)."] } ?? pem.split(separator: "\n").map(String.init))
  }

  /// A slip of the hand such as `--out ca.key` must not cost a private key.
  private static func isPublic(_ contents: Bytes) -> Bool {
    guard !contents.contains("PRIVATE KEY".utf8) else { return false }
    return contents.starts(with: "-----BEGIN ".utf8) || PublicKey(encoded: contents) != nil
      || (try? Certificate(encoded: contents)) != nil || CertificateRequest.isRequest(der: contents)
  }
}

extension KeyRecord {
  /// What a key has signed is tied to its certificate's subject, so only a renewal goes through unasked.
  func confirmReplacing(with new: Certificate, by user: User) throws {
    guard !certificate.isEmpty else { return }
    let old = try Certificate(encoded: certificate)
    // A self-signed certificate is meant to give way to a CA's.
    let losesIssuer = !old.hasSameIssuer(as: new) && !old.isSelfIssued
    guard try old.subject() != new.subject() || old.isAuthority != new.isAuthority || losesIssuer else {
      return
    }
    try user.requireConsent(
      to: "replace the certificate of \(label), for \(old.subject()), with one that does not renew it")
  }

  fileprivate func requirePublicKey() throws -> PublicKey {
    guard !publicKey.isEmpty else {
      throw SeshellError(
        .invalidInput,
        "\(label) has no public part, and secrets never leave the keystore. To keep a copy, use `key backup`."
      )
    }
    return try PublicKey(der: publicKey)
  }
}

struct ExportKey: Command {
  static let signature = Signature(
    "key export", ["LABEL"],
    summary: "Export a key's certificate, or else its public key; it needs no passphrase",
    options: [.init("public", nil, "Export the public key even if there is a certificate")]
      + PublicOutput.options,
    example: "key export issuer-ca --out ca.pem")

  let label: String
  let wantsKey: Bool
  private let output: PublicOutput

  init(_ invocation: Invocation) throws {
    label = try invocation.keyLabel()
    wantsKey = invocation.has("public")
    output = try PublicOutput(invocation)
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let record = try workspace.keystore.record(label)
    let key = try record.requirePublicKey()
    guard !wantsKey, !record.certificate.isEmpty else {
      return try output.emit("public key", label: label, pem: key.pem(), der: key.der(), by: workspace.user)
    }
    let pem = try Certificate(encoded: record.certificate).pem()
    return try output.emit("certificate", label: label, pem: pem, der: record.certificate, by: workspace.user)
  }
}

struct RequestCertificate: Command {
  static let signature = Signature(
    "key request", ["LABEL"],
    summary: "Make a request for an outside CA; import its answer with `key import LABEL --type cert`",
    options: [
      .init(
        "subject", "NAME",
        "Such as CN=Door,O=Example; by default that of the key's certificate, else its label"),
      .init("authority", nil, "Ask for a certificate that may sign others, as issuer-ca needs"),
    ] + PublicOutput.options,
    example: "key request issuer-ca --authority --subject \"CN=Badge CA,O=Example\" --out ca.csr")

  let label: String
  let subject: DistinguishedName?
  let asAuthority: Bool
  private let output: PublicOutput

  init(_ invocation: Invocation) throws {
    label = try invocation.keyLabel()
    asAuthority = invocation.has("authority")
    output = try PublicOutput(invocation)
    subject = try invocation.options["subject"].map(DistinguishedName.init(parsing:))
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let record = try workspace.keystore.record(label)
    guard [.ec, .rsa].contains(record.kind), case .privateKey(let key) = try workspace.keystore.key(label)
    else {
      throw SeshellError(
        .invalidInput,
        "A request is signed by an ec or rsa private key, which \(label) is not. See `key list`.")
    }
    let current = record.certificate.isEmpty ? nil : try Certificate(encoded: record.certificate)
    let request = try CertificateRequest(
      for: key, subject: subject ?? current?.subjectName() ?? DistinguishedName(parsing: label),
      asAuthority: asAuthority || current?.isAuthority == true)
    return try output.emit(
      "request", label: label, pem: request.pem(), der: request.der(), by: workspace.user)
  }
}

struct CertifyKey: Command {
  static let signature = Signature(
    "key certify", ["[LABEL]"],
    summary: "Have the issuer's CA certify a stored key, which keeps the certificate, or a public key",
    options: [
      .init("file", "FILE", "A public key to certify instead of a stored one; nothing is stored"),
      .init("ca", "LABEL", "The CA, which is generated if it is missing; by default issuer-ca"),
      .init("name", "TEXT", "The certificate's common name; by default the label"),
      .init("days", "N", "How long it is valid; 3650 by default"),
    ] + PublicOutput.options, example: "key certify host --name \"Station 1\" --days 365")

  private enum Subject {
    case stored(label: String)
    case file(path: String)
  }

  private let subject: Subject
  private let authority: String?
  private let name: String
  private let days: Int
  private let output: PublicOutput

  init(_ invocation: Invocation) throws {
    switch (invocation.operands.isEmpty, invocation.options["file"], invocation.options["name"]) {
    case (false, nil, let given):
      subject = .stored(label: try invocation.keyLabel())
      name = given ?? invocation[0]
    case (true, let path?, let given?):
      subject = .file(path: try invocation.keyFileName(path))
      name = given
    default: throw Self.signature.misuse("Give a label, or else --file and --name.")
    }
    guard
      invocation.operands.first?.text != invocation.options["ca"] ?? "issuer-ca"
        || !(invocation.has("name") || invocation.has("days"))
    else {
      throw Self.signature.misuse(
        "A CA's own certificate has a fixed name and lifetime; `key request` gets it another.")
    }
    authority = invocation.options["ca"]
    days = try invocation.number("days") ?? 3650
    output = try PublicOutput(invocation)
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let keystore = workspace.keystore
    let user = workspace.user
    let signer = authority ?? "issuer-ca"
    let issuer = IssuerKeys(keystore: keystore, now: SessionClock.system.date, notice: Output.notice)
    let certificate: Certificate
    var stored: String?
    switch subject {
    case .stored(let label) where label == signer:
      certificate = try issuer.authority(signer)
      stored = label
    case .stored(let label):
      let record = try keystore.record(label)
      guard record.kind != .cert else {
        throw SeshellError(
          .invalidInput,
          "\(label) is a certificate already. Import its key with `--type public` to certify it.")
      }
      certificate = try issuer.certify(
        record.requirePublicKey(), commonName: name, days: days, authority: signer)
      try record.confirmReplacing(with: certificate, by: user)
      stored = try keystore.add(.certificate(certificate), label: label).label
    case .file(let path):
      let key = try KeyFile.publicKey(Secret(wiping: Files.read(path, limit: KeyFile.sizeLimit)), name: path)
      certificate = try issuer.certify(key, commonName: name, days: days, authority: signer)
    }
    return try output.emit(
      "certificate", label: stored, pem: certificate.pem(), der: certificate.der(), by: user)
  }
}
