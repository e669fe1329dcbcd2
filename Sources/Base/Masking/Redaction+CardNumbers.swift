import EMV
import FoundationEssentials
import Support

extension Redaction {
  package static let cardNumberNote: String = "# a card number is masked with zeros"

  /// Whether data has one of EMV's objects with a payment card's number in it.
  package static func holdsCardNumber(_ data: Bytes) -> Bool { !cardNumbers(in: data).isEmpty }

  /// The data with zeros for all but the last four digits of each such number, so that it still parses.
  package static func maskingCardNumbers(in data: Bytes) -> Bytes {
    var masked = data
    for (start, digits, isText) in cardNumbers(in: data) {
      for digit in 0..<(digits.count - 4) {
        if isText {
          masked[start + digit] = UInt8(ascii: "0")
        } else {
          masked[start + digit / 2] &= digit.isMultiple(of: 2) ? 0x0F : 0xF0
        }
      }
    }
    return masked
  }

  /// Whether typed text has such a number: standing alone, or in such an object in hex or base64.
  package static func holdsCardNumber(typed text: String) -> Bool {
    let joined = text.filter { !" :-".contains($0) }
    // Digits of the words around it may have joined the number, so the words are also tried as they stand.
    return [joined, text].contains { $0.split { !$0.isNumber }.contains(where: isCardNumber) }
      || joined.split { !$0.isHexDigit }.contains { run in
        // The same goes for letters and hex, so both alignments are tried.
        [run, run.dropFirst()].contains {
          holdsCardNumber((try? Bytes(hex: $0.dropLast($0.count % 2))) ?? [])
        }
      }
      || text.split { !$0.isLetter && !$0.isNumber && $0 != "+" && $0 != "/" }.contains { word in
        let padded = word + String(repeating: "=", count: -word.count & 3)
        return Data(base64Encoded: String(padded)).map { holdsCardNumber(Bytes($0)) } ?? false
      }
  }

  /// Typed text as an error may repeat it.
  package static func quotable(_ text: String) -> String {
    holdsCardNumber(typed: text) ? "[masked card number]" : text
  }

  /// Objects are found wherever they stand, since a template may be cut or wrapped. Each must have its exact
  /// form, because masking what merely resembles one, such as ciphertext, would spoil a recording.
  private static func cardNumbers(in data: Bytes) -> [(start: Int, digits: Substring, isText: Bool)] {
    var found: [(start: Int, digits: Substring, isText: Bool)] = []
    var index = -1
    while index + 8 < data.count {
      index += 1
      let tag = data[index]
      let length = Int(data[index + 1])
      guard tag == 0x5A || tag == 0x57 || tag == 0x6B || tag == 0x56, length >= 6, length <= 79 else {
        continue
      }
      let value = data[(index + 2)...].prefix(length)
      // Track 1 is text, with the format code B first.
      let text = tag == 0x56 ? String(decoding: value.dropFirst(), as: UTF8.self) : value.hex
      let digits = text.prefix { $0.isASCII && $0.isNumber }
      let rest = text.dropFirst(digits.count)
      let hasForm =
        switch tag {
        case 0x5A: length <= 10 && value.count == length && rest.allSatisfy { $0 == "F" }
        case 0x56: rest.first == "^"
        default: length <= 19 && rest.first == "D" && rest.dropFirst().prefix(4).isDecimal
        }
      if hasForm, isCardNumber(digits) { found.append((index + (tag == 0x56 ? 3 : 2), digits, tag == 0x56)) }
    }
    return found
  }

  private static func isCardNumber(_ digits: Substring) -> Bool {
    CardNumber.lengths.contains(digits.count) && digits.isDecimal && !digits.hasPrefix("0000")
      && CardNumber.passesLuhn(digits)
  }
}
