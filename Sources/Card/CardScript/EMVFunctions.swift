import EMV
import FoundationEssentials
import ISO7816
import Scripting
import Support

/// Functions that a payment card's personalization and its terminal need.
enum EMVFunctions {
  static func all(now: @escaping () -> Date) -> [Function] {
    [
      Function("today", [], "The date in UTC, as the three bytes YYMMDD") { _ in .bytes(now().emvBytes) },
      Function(
        "dol", ["LIST", "OBJECTS"], "The data that an EMV data object list asks for, from TLV objects"
      ) {
        .bytes(try data(listed: $0[0].asBytes(), from: $0[1].asBytes()))
      },
      Function("money", ["AMOUNT", "[CURRENCY]"], "Text such as 5.22 EUR, from six and two bytes of BCD") {
        guard let amount = Amount(bytes: try $0[0].asBytes()) else {
          throw SeshellError(.scriptFailed, "An amount is six bytes of BCD.")
        }
        return .text(
          $0.count > 1 ? amount.text(in: try Currency($0[1].asBytes().hex)) : amount.text(exponent: 2))
      },
      Function(
        "emv_card_key", ["KEY", "PAN", "PSN"], "A handle on a card's master key, from its issuer's 3DES key"
      ) {
        let number = try $0[1].asText()
        let sequence = try $0[2].asText()
        guard number.isDecimal, sequence.isDecimal, sequence.count == 2 else {
          throw SeshellError(.scriptFailed, "PAN is decimal text, and PSN two digits.")
        }
        return .key(
          .symmetric(try KeyFunctions.symmetricKey($0[0]).emvCardKey(number: number, sequence: sequence)))
      },
      Function(
        "emv_session_key", ["KEY", "ATC"], "A handle on EMV's common session key, from a card's master key"
      ) {
        let counter = try $0[1].asBytes()
        guard counter.count == 2 else { throw SeshellError(.scriptFailed, "The ATC is two bytes.") }
        return .key(
          .symmetric(
            try KeyFunctions.symmetricKey($0[0]).emvSessionKey(counter: UInt16(counter.bigEndianValue))))
      },
    ]
  }

  /// The tags of format n, which are cut and filled on the left, and of format cn, which are filled with FF.
  private static let numericTags: Set<UInt32> = [
    0x9A, 0x9C, 0x5F24, 0x5F25, 0x5F28, 0x5F2A, 0x5F30, 0x5F34, 0x5F36, 0x9F01, 0x9F02, 0x9F03, 0x9F15,
    0x9F1A,
    0x9F21, 0x9F35, 0x9F39, 0x9F3C, 0x9F3D, 0x9F41, 0x9F42, 0x9F44,
  ]
  private static let compressedTags: Set<UInt32> = [0x5A, 0x9F20]

  /// EMV 4.3 Book 3, 5.4: an object that is unknown, absent or constructed becomes zeros.
  private static func data(listed list: Bytes, from objects: Bytes) throws -> Bytes {
    var reader = ByteReader(list, subject: "The data object list", code: .scriptFailed)
    var data = Bytes()
    while !reader.isAtEnd {
      let tag = try reader.berTag()
      let size = Int(try reader.byte())
      let found = TLV(tag, []).isConstructed ? nil : TLV.find(tag, in: objects)
      let value = found ?? []
      let filler = Bytes(
        repeating: found != nil && compressedTags.contains(tag) ? 0xFF : 0, count: max(0, size - value.count))
      data += numericTags.contains(tag) ? filler + value.suffix(size) : value.prefix(size) + filler
      guard data.count <= Value.sizeLimit else { throw reader.malformed("it asks for more than 1 MiB") }
    }
    return data
  }
}
