import Batch
import Bundles
import Credentials
import Decoding
import EMV
import Foundation
import GlobalPlatform
import ISO7816
import Payments
import Support
import TestSupport
import Trace

extension FuzzTarget {
  /// CSV and JSON Lines.
  static let rows = FuzzTarget("rows") {
    let texts = [
      "{\"holder\":\"Zo\\u00EB \\uD83D\\uDE00\",\"number\":7}\n# note\n{\"Number\":\"8\",\"x\":[{\"a\":null}]}\n",
      "sep=|\r\nholder|number\r\n\"a\"\"\r\nb\"|=\"01\"\r\n", "```csv\nholder\tnumber\na\t1\n```\n",
    ]
    let utf16 = "\u{FEFF}holder;number\nZoë;1\n".utf16.flatMap { $0.bigEndianBytes(2).reversed() }
    return try Material.files(ending: ".csv") + texts.map { Bytes($0.utf8) } + [utf16]
  } body: { input in
    func read(_ bytes: Bytes) throws -> RowFile {
      try RowFile(contents: bytes, path: "rows", wanted: ["holder"], optional: ["number"]) { _ in }
    }
    let count = try read(input).rows.count
    try require((1...input.count).contains(count), "a file that is taken has rows")
    guard let text = String(validating: input, as: UTF8.self), !input.contains(0), !input.contains(0x0D)
    else {
      return
    }
    let windows = Bytes(text.utf8.flatMap { $0 == 0x0A ? [0x0D, 0x0A] : [$0] })
    try require((try? read(windows))?.rows.count == count, "line endings do not change the rows")
  }

  /// A manifest, and then what a user gives for each of its fields.
  static let manifest = FuzzTarget("manifest") {
    let values = ["4111 1111 1111 1111", "12/30", "5.22", "EUR", "CAFE"].map { Bytes($0.utf8) }
    return try Material.files(ending: "bundle.json").map { Bytes(frames: [$0] + values) }
  } body: { input in
    let (folder, frames) = (try TemporaryFolder(), input.frames)
    try folder.write(frames[0], as: "bundle.json")
    let manifest = try withExtendedLifetime(folder) { try AppletBundle(folder: folder.path).manifest }
    try require(!manifest.name.hasControlCharacters, "a name cannot drive the terminal")
    for field in manifest.fields {
      if field.defaultText != nil { _ = try surely("a default is valid") { try field.value(from: nil) } }
      for text in frames.dropFirst().prefix(8) {
        try refusal { _ = try field.value(from: String(decoding: text, as: UTF8.self)) }
      }
    }
    for script in BundleScript.allCases { try refusal { _ = try manifest.values(for: script, from: [:]) } }
  }

  /// Recordings and other tools' logs, decoded and replayed.
  static let trace = FuzzTarget("trace") {
    let card = try TappedCard()
    let domain = try SecurityDomain(on: CardChannel(card, randomness: .fixed))
    try domain.channel.openWithTestKeys(level: 0x33)
    _ = try domain.status(of: .issuerDomain)
    func log(_ form: (_ command: Bytes, _ answer: Bytes) -> String) -> String {
      card.exchanges.map { form($0.command, $0.answer) }.joined()
    }
    return [
      "# seshell recording 1\n# secrets: no\n# card T=1 3B800181\n# host time 1\n# host random 0102\n"
        + log { "> \($0.hex)\n< \($1.hex)\n" } + "# reset 3B00\nfield > 00B00000\nfield # failure gone\n",
      "> 00200000 [masked]\n< 6C01\n> 00200000 [masked]\n< 6101\n> 00C0000001\n< 009000\n",
      log {
        "A>> T=1 (4+0000) \($0.hex)\nA<< (\($1.count - 2)+2) (9ms) \($1.prefix(1).hex)\n\($1.dropFirst().hex)\n"
      },
      log { "Command --> \($0.hex)\nWrapped command --> \($0.hex)\nResponse <-- \($1.hex)\n" },
    ].map { Bytes($0.utf8) }
  } body: { input in
    let folder = try TemporaryFolder()
    defer { withExtendedLifetime(folder) {} }
    let path = try folder.write(input, as: "trace")
    let file = try TraceFile(path: path)
    let replay = try surely("a trace can be replayed") { try Replay(path: path) }
    for step in file.steps {
      let card = replay.transport(isField: step.isField)
      try refusal {
        if case .exchange(let wire) = step.event {
          _ = try card.transmit(wire.command)
        } else {
          try card.reset()
        }
      }
    }
    let conversation = try Conversation(file, keys: [.test()], options: ChannelOptions())
    let lines = conversation.exchanges.map(\.line)
    try require(lines.count <= file.steps.count && lines == lines.sorted(), "exchanges keep their order")
    if let failure = conversation.failure { throw failure.error }
  }

  /// A payment as bytes or as text, down to what its issuer reads.
  static let qr = FuzzTarget("qr") {
    let application = try Bytes(
      hex: "4F07F0000000010101 5A084111111111111111 570B4111111111111111D30122 5F340101 5F2403301231")
    let common = try Bytes(
      hex: "9F0206000000000522 9F0306000000000000 9F1A020276 95050000000000 5F2A020978 9A03260101 9C0100"
        + "9F370401020304 82020000 9F36020001 9F26080102030405060708 9F100806011203A4000100")
    let payload = [
      TLV(0x85, Bytes("CPV01".utf8)), TLV(0x61, application), TLV(0x62, TLV(0x64, common).bytes),
    ]
    .flatMap(\.bytes)
    let text = Data(payload).base64EncodedString()
    return [payload, application + common]
      + [text, "QR-Code:\(text)\n", payload.hex, "{\"ok\":true}\n{\"payload\":\"\(text)\"}\n"].map {
        Bytes($0.utf8)
      }
  } body: { input in
    let bytes = (try? PaymentText.bytes(in: String(decoding: input, as: UTF8.self))) ?? input
    if let payload = try? ConsumerPayload(bytes) {
      try require((try? PaymentText.bytes(in: payload.base64)) == bytes, "a payload's text reads back")
      try require((1...2).contains(payload.applicationIDs.count), "a payload has one or two applications")
    }
    let transaction = try CardTransaction(bytes)
    _ = (transaction.holderVerification, transaction.channel, transaction.discretionaryData)
    let (amount, exponent) = (transaction.amount, transaction.currency.exponent)
    try require(
      (try? Amount(amount.text(exponent: exponent), exponent: exponent)) == amount, "an amount reads back")
  }
}
