import Support

/// Functions for packed decimal digits and data groupings.
enum PackingFunctions {
  static var all: [Function] {
    [
      Function(
        "bcd", ["DIGITS", "[SIZE]"], "A number or decimal text, two digits a byte, with zeros in front"
      ) {
        let digits = if case .number(let number) = $0[0] { String(number) } else { try $0[0].asText() }
        guard digits.utf8.allSatisfy({ (0x30...0x39).contains($0) }) else {
          throw SeshellError(.scriptFailed, "Expected only the digits 0 to 9.")
        }
        let needed = (digits.count + 1) / 2
        let size = $0.count > 1 ? try $0[1].asNumber(in: 0...Value.sizeLimit) : needed
        guard size >= needed else {
          throw SeshellError(.scriptFailed, "\(digits.count) digits need a SIZE of at least \(needed).")
        }
        return .bytes(try Bytes(hex: String(repeating: "0", count: 2 * size - digits.count) + digits))
      },
      Function("nibbles", ["TEXT"], "Hex digits, two to a byte, with an F after an odd number of them") {
        let text = try $0[0].asText()
        return .bytes(try Bytes(hex: text + (text.count.isMultiple(of: 2) ? "" : "F")))
      },
      Function("digits", ["BYTES"], "The decimal text in BCD, without the Fs that fill its end") {
        guard let digits = try $0[0].asBytes().bcdDigits else {
          throw SeshellError(.scriptFailed, "The bytes are not BCD. Use hex() to show them.")
        }
        return .text(digits)
      },
      Function("dgi", ["DGI", "BYTES"], "A data grouping: its two-byte identifier, length and value") {
        let identifier = try identifier($0[0])
        let value = try $0[1].asBytes()
        guard value.count <= 0xFFFF else {
          throw SeshellError(.scriptFailed, "A data grouping holds at most 65,535 bytes. Split the value.")
        }
        let length = value.count < 0xFF ? [UInt8(value.count)] : [0xFF] + value.count.bigEndianBytes(2)
        return .bytes(identifier + length + value)
      },
      Function("find_dgi", ["DGI", "BYTES"], "The value of the first data grouping with that identifier") {
        let wanted = try identifier($0[0])
        var reader = ByteReader(try $0[1].asBytes(), subject: "The data grouping", code: .scriptFailed)
        while !reader.isAtEnd {
          let found = try reader.bytes(2)
          let first = try reader.byte()
          let length = first == 0xFF ? Int(try reader.bytes(2).bigEndianValue) : Int(first)
          let value = try reader.bytes(length)
          if found == wanted { return .bytes(value) }
        }
        throw SeshellError(.scriptFailed, "The data has no DGI \(wanted.hex).")
      },
    ]
  }

  private static func identifier(_ value: Value) throws -> Bytes {
    let bytes = try value.asBytes()
    guard bytes.count == 2 else { throw SeshellError(.scriptFailed, "A DGI is two bytes, such as 0x0101.") }
    return bytes
  }
}
