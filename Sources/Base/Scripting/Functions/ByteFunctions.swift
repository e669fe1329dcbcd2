import Cryptography
import FoundationEssentials
import ISO7816
import Support

/// Functions on bytes, text, numbers and TLV.
enum ByteFunctions {
  static func all(randomness: Randomness) -> [Function] {
    conversions + tlv + hashes + PackingFunctions.all + [
      Function("len", ["VALUE"], "The number of bytes, or of characters in text") {
        if case .text(let text) = $0[0] { return .number(text.count) }
        return .number(try $0[0].asBytes().count)
      },
      Function(
        "slice", ["VALUE", "START", "[COUNT]"], "COUNT bytes or characters, or the rest, from offset START"
      ) {
        if case .text(let text) = $0[0] { return .text(String(try slice(of: text, $0))) }
        return .bytes(Bytes(try slice(of: $0[0].asBytes(), $0)))
      },
      Function("xor", ["BYTES", "OTHER"], "The exclusive or of two values of one length") {
        try combine($0, ^)
      },
      Function("mask", ["BYTES", "OTHER"], "The bitwise and of two values of one length") {
        try combine($0, &)
      },
      Function("pad", ["BYTES", "[BLOCK]"], "Adds 80 and zeros up to a multiple of BLOCK, 16 by default") {
        .bytes(try $0[0].asBytes().padded(toBlocksOf: $0.count > 1 ? $0[1].asNumber(in: 1...256) : 16))
      },
      Function("unpad", ["BYTES", "[BLOCK]"], "Removes what pad() adds") {
        guard
          let bytes = try $0[0].asBytes().unpadded(blockSize: $0.count > 1 ? $0[1].asNumber(in: 1...256) : 16)
        else {
          throw SeshellError(
            .scriptFailed, "The last block does not end in 80 and zeros. Check the key and the IV.")
        }
        return .bytes(bytes)
      },
      Function("random", ["COUNT"], "Random bytes", isRandom: true) {
        .bytes(try randomness.bytes($0[0].asNumber(in: 1...Value.sizeLimit)))
      },
      Function("range", ["COUNT"], "The numbers from 0 to COUNT - 1, for `for`") {
        .range(0..<(try $0[0].asNumber(in: 0 ... .max)))
      },
    ]
  }

  private static func combine(_ arguments: [Value], _ operation: (UInt8, UInt8) -> UInt8) throws -> Value {
    let left = try arguments[0].asBytes()
    let right = try arguments[1].asBytes()
    guard left.count == right.count else {
      throw SeshellError(
        .scriptFailed, "The lengths differ: \(left.count) and \(right.count). Pad or slice one.")
    }
    return .bytes(zip(left, right).map(operation))
  }

  private static func slice<Whole: Collection>(of whole: Whole, _ arguments: [Value]) throws
    -> Whole.SubSequence
  {
    let rest = whole.dropFirst(try arguments[1].asNumber(in: 0...whole.count))
    return arguments.count > 2 ? rest.prefix(try arguments[2].asNumber(in: 0...rest.count)) : rest
  }

  private static var hashes: [Function] {
    [Digest.sha1, .sha224, .sha256, .sha384, .sha512].map { digest in
      Function(digest.rawValue.lowercased(), ["BYTES"], "The SHA-\(digest.rawValue.dropFirst(3)) hash") {
        .bytes(try digest.hash($0[0].asBytes()))
      }
    }
  }

  private static var conversions: [Function] {
    [
      Function("bytes", ["TEXT"], "The bytes that hex text spells") {
        .bytes(try Bytes(hex: $0[0].asText()))
      },
      Function("hex", ["BYTES"], "Upper-case hex text") { .text(try $0[0].asBytes().hex) },
      Function("base64", ["BYTES"], "Padded base64 text") {
        .text(Data(try $0[0].asBytes()).base64EncodedString())
      },
      Function("utf8", ["TEXT"], "The text's UTF-8 bytes") { .bytes(Bytes(try $0[0].asText().utf8)) },
      Function("text", ["BYTES"], "The text that UTF-8 bytes encode") {
        guard let text = String(validating: try $0[0].asBytes(), as: UTF8.self) else {
          throw SeshellError(.scriptFailed, "The bytes are not UTF-8. Use hex() to show them.")
        }
        return .text(text)
      },
      Function("number", ["VALUE"], "The number in decimal text, or in up to 7 big-endian bytes") {
        if case .text(let text) = $0[0], let number = Int(text) { return .number(number) }
        if case .bytes(let bytes) = $0[0], bytes.count <= 7 { return .number(Int(bytes.bigEndianValue)) }
        throw SeshellError(.scriptFailed, "Expected decimal text or up to 7 bytes.")
      },
      Function("uint", ["NUMBER", "SIZE"], "The number as SIZE big-endian bytes") {
        let size = try $0[1].asNumber(in: 1...8)
        return .bytes(
          try $0[0].asNumber(in: 0...(size == 8 ? .max : (1 << (8 * size)) - 1)).bigEndianBytes(size))
      },
    ]
  }

  private static var tlv: [Function] {
    [
      Function("tlv", ["TAG", "BYTES"], "A BER-TLV object") {
        .bytes(try TLV(tag($0[0]), $0[1].asBytes()).bytes)
      },
      Function("has", ["TAG", "BYTES"], "Whether the TLV data holds the tag, at any depth") {
        .truth(try TLV.find(tag($0[0]), in: $0[1].asBytes()) != nil)
      },
      Function("count", ["TAG", "BYTES"], "How many objects have the tag, at any depth") {
        .number(try values(tag($0[0]), in: $0[1].asBytes()).count)
      },
      Function(
        "find", ["TAG", "BYTES", "[SKIP]"],
        "The value of the first object with the tag, at any depth, after SKIP others"
      ) {
        let skipped = $0.count > 2 ? try $0[2].asNumber(in: 0 ... .max) : 0
        guard let value = try values(tag($0[0]), in: $0[1].asBytes()).dropFirst(skipped).first else {
          throw SeshellError(
            .scriptFailed, "The data has no tag \(try $0[0].expansion()). Test with has() first.")
        }
        return .bytes(value)
      },
    ]
  }

  private static func values(_ tag: UInt32, in bytes: Bytes, depth: Int = TLV.depthLimit) -> [Bytes] {
    TLV.parseLeading(bytes).objects.flatMap { object in
      object.tag == tag
        ? [object.value]
        : object.isConstructed && depth > 1 ? values(tag, in: object.value, depth: depth - 1) : []
    }
  }

  private static func tag(_ value: Value) throws -> UInt32 {
    var reader = ByteReader(try value.asBytes(), subject: "The tag", code: .scriptFailed)
    let tag = try reader.berTag()
    guard reader.isAtEnd else { throw reader.malformed("bytes follow its end") }
    return tag
  }
}
