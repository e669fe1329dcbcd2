import Bundles
import Credentials
import Payments
import Scripting
import Support

struct PayByQR: Command {
  static let signature = Signature(
    "qr", ["[CRED]", "[FIELD=VALUE...]"],
    summary:
      "Authenticate, and show a payment as a QR code; by default with the wired or the default credential",
    options: [
      .init("png", "FILE", "Write the code to this file, and do not draw it"),
      .init("check", nil, "Only say whether the credential makes QR payments"),
      Option.save("Keep the payload's base64 in a variable").syntax,
    ], example: "qr Card amount=5.22 currency=EUR"
  ).declaring { effects, _ in
    effects.question = Effects.Question("qr", "presents a credential")
    effects.bundleScript = BundleScript.qr.rawValue
  }

  private static let pngSignature: Bytes = [0x89, 0x50, 0x4E, 0x47]

  let name: String?
  let fields: FieldArguments
  let imagePath: String?
  let onlyChecks: Bool
  let variable: String?

  init(_ invocation: Invocation) throws {
    name = invocation.operands.first.flatMap { $0.assignment == nil ? $0.text : nil }
    fields = try FieldArguments(invocation, from: name == nil ? 0 : 1)
    imagePath = invocation.options["png"]
    onlyChecks = invocation.has("check")
    variable = try invocation.variableToSave()
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    if onlyChecks { return try check(in: workspace, by: interpreter) }
    let values = try fields.read(from: workspace.user)
    // A payment uses up a counter value, so a file that cannot be written is better found first.
    // It is private, since the code holds the card's number.
    let writeImage = try imagePath.map { path in
      try KeyOutputFile(path: path, mode: 0o600).reserve(by: workspace.user) {
        $0.starts(with: Self.pngSignature)
      }
    }
    let payment = try workspace.withSession { core in
      try QRPayer(on: core).requireFreeSession()
      return try QRPayer(on: core).pay(
        with: credential(in: core, of: workspace, by: interpreter), fields: values)
    }
    let payload = payment.payload.base64
    if let variable { interpreter.variables[variable] = .text(payload) }
    var report = Report(["payload": .text(payload)])
    report.fields += payment.outputs.map { ($0.name, .text($0.value.hex)) }
    report.fields.append(("holderVerification", .text(payment.holderVerification.rawValue)))
    if let imagePath, let writeImage {
      try writeImage(QRSymbol(payload).png())
      report.merge(Report(["png": .text(imagePath)], lines: ["Wrote the QR code to \(imagePath)."]))
    } else if !workspace.user.settings.printsJSON {
      report.lines = try QRSymbol(payload).lines
    }
    report.lines.append(payload)
    return report
  }

  private func check(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    try workspace.withSession { core in
      let credential = try credential(in: core, of: workspace, by: interpreter)
      let isSupported = QRPayer(on: core).supports(credential)
      return Report(
        ["name": .text(credential.name), "supported": .bool(isSupported)],
        lines: ["\(credential.name) makes \(isSupported ? "" : "no ")QR payments."])
    }
  }

  /// The named one, the wired one, the default, or the only one on the card that makes QR payments.
  private func credential(in core: SessionCore, of workspace: Workspace, by interpreter: Interpreter) throws
    -> Credential
  {
    if let name { return try workspace.credential(name, in: core, by: interpreter) }
    if let chosen = try core.currentCredential ?? core.presentment.defaultCredential() { return chosen }
    let able = try Set(core.credentials.knownNames()).map {
      try core.credentials.find(named: $0, acceptingPrefix: false)
    }
    .filter(QRPayer(on: core).supports)
    guard able.count == 1 else {
      throw SeshellError(
        .conditionsNotSatisfied,
        "This home knows \(able.count) credentials on the card that make QR payments, and none is the default. Name one, or choose it with `default CRED`."
      )
    }
    return able[0]
  }
}
