import Decoding
import ISO7816
import Masking
import Support

extension FuzzTarget {
  static let tlv = FuzzTarget("tlv") {
    try HostOperation.recordings().flatMap { $0.map { Bytes($0.answer.dropLast(2)) } }
  } body: { input in
    _ = TLVNode.recognized(in: input)
    try refusal { _ = try TLVNode.tree(input).flatMap(\.inQRPayload.lines) }
    let masked = Redaction.maskingCardNumbers(in: input)
    try require(masked.count == input.count, "masking keeps the length")
    try require(masked == input || Redaction.holdsCardNumber(input), "only card numbers are masked")

    let objects = try TLV.parse(input)
    let encoded = objects.flatMap(\.bytes)
    try require(encoded.count <= input.count, "encoding is the shortest")
    try require((try? TLV.parse(encoded)) == objects, "encoded objects parse to themselves")
    guard let first = objects.first, let last = objects.last else { return }
    try require(TLV.find(first.tag, in: input) == first.value, "find gives the first object")
    try require(TLV.find(last.tag, in: input) != nil, "find reaches the last object")
  }

  /// The same bytes as a command, an answer, an ATR and hex text.
  static let apdu = FuzzTarget("apdu") {
    let extended = try CommandAPDU(cla: 0, ins: 0xDB, data: [1, 2], expectedLength: 65536).bytes
    return try HostOperation.recordings().flatMap { $0.map(\.command) }
      + [extended, [0x3B, 0x80, 0x01, 0x81], Bytes("00 A4:04,0x00".utf8)]
  } body: { input in
    try require((try? Bytes(hex: input.hex)) == input, "hex reads back")
    try refusal { _ = try Bytes(hex: String(decoding: input, as: UTF8.self)) }
    try refusal { _ = try ATR(input).contents() }
    _ = Redaction.holdsCardNumber(typed: String(decoding: input, as: UTF8.self))
    let shown = Redaction.text(ofCommand: input)
    try require(
      !Redaction.carriesSecret(input) || shown == "\(input.prefix(4).hex) [masked]", "a secret is masked")

    let response = try ResponseAPDU(bytes: input)
    try require(response.bytes == input, "an answer encodes as it came")
    try require(!Instruction(header: input).meaning(of: response.status).isEmpty, "a status has a meaning")
    try require(try CommandAPDU(bytes: input).bytes == input, "a command encodes as it came")
  }
}
