import Support

/// Functions for packed decimal digits and data groupings.
enum PackingFunctions {
  /// In a data grouping, this length byte says that the length is in the next two.
  private static let longLengthMark: UInt8 = 0xFF

  static var all: [Function] {
    [
      Function(
        "bcd", ["DIGITS", "[SIZE]"], "A number or decimal text, two digits a byte, with zeros in front"
      ) { arguments in
        let digits =
          if case .number(let number) = arguments[0] { String(number) } else { try arguments[0].asText() }
        guard digits.unicodeScalars.allSatisfy({ ("0"..."9").contains($0) }) else {
          throw SeshellError(.scriptFailed, "Expected only the digits 0 to 9.")
        }
        let needed = (digits.count + 1) / 2
        let size = try arguments[ifGiven: 1]?.asNumber(in: 0...Value.sizeLimit) ?? needed
        guard size >= needed else {
          throw SeshellError(.scriptFailed, "\(digits.count) digits need a SIZE of at least \(needed).")
        }
        let zeros = String(repeating: "0", count: 2 * size - digits.count)
        return .bytes(try Bytes(hex: zeros + digits))
      },
      Function("nibbles", ["TEXT"], "Hex digits, two to a byte, with an F after an odd number of them") {
        arguments in
        let text = try arguments[0].asText()
        let filler = text.count.isMultiple(of: 2) ? "" : "F"
        return .bytes(try Bytes(hex: text + filler))
      },
      Function("digits", ["BYTES"], "The decimal text in BCD, without the Fs that fill its end") {
        arguments in
        guard let digits = try arguments[0].asBytes().bcdDigits else {
          throw SeshellError(.scriptFailed, "The bytes are not BCD. Use hex() to show them.")
        }
        return .text(digits)
      },
      Function("dgi", ["DGI", "BYTES"], "A data grouping: its two-byte identifier, length and value") {
        arguments in
        let identifier = try identifier(arguments[0])
        let value = try arguments[1].asBytes()
        guard value.count <= UInt16.max else {
          throw SeshellError(.scriptFailed, "A data grouping holds at most 65,535 bytes. Split the value.")
        }
        return .bytes(identifier + lengthField(for: value) + value)
      },
      Function("find_dgi", ["DGI", "BYTES"], "The value of the first data grouping with that identifier") {
        arguments in
        let wanted = try identifier(arguments[0])
        var reader = ByteReader(try arguments[1].asBytes(), subject: "The data grouping", code: .scriptFailed)
        while !reader.isAtEnd {
          let found = try reader.bytes(2)
          let first = try reader.byte()
          let length = first == longLengthMark ? Int(try reader.bytes(2).bigEndianValue) : Int(first)
          let value = try reader.bytes(length)
          if found == wanted { return .bytes(value) }
        }
        throw SeshellError(.scriptFailed, "The data has no DGI \(wanted.hex).")
      },
    ]
  }

  private static func lengthField(for value: Bytes) -> Bytes {
    if value.count < longLengthMark { return [UInt8(value.count)] }
    return [longLengthMark] + value.count.bigEndianBytes(2)
  }

  private static func identifier(_ value: Value) throws -> Bytes {
    let bytes = try value.asBytes()
    guard bytes.count == 2 else { throw SeshellError(.scriptFailed, "A DGI is two bytes, such as 0x0101.") }
    return bytes
  }
}
