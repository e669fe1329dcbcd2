import EMV
import FoundationEssentials
import Support

/// The last bytes of the tags of EMV's objects that hold a card number.
private enum NumberTag {
  static let pan: UInt8 = 0x5A
  static let track1: UInt8 = 0x56
  static let track2: UInt8 = 0x57
  /// Of `9F6B`.
  static let contactlessTrack2: UInt8 = 0x6B
}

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
    return holdsBareNumber(joined) || holdsBareNumber(text) || holdsNumberInHex(joined)
      || holdsNumberInBase64(text)
  }

  private static func holdsBareNumber(_ text: String) -> Bool {
    text.split { !$0.isNumber }.contains(where: isCardNumber)
  }

  private static func holdsNumberInHex(_ text: String) -> Bool {
    for run in text.split(whereSeparator: { !$0.isHexDigit }) {
      // A letter of the word before may have joined the hex, so both alignments are tried.
      for digits in [run, run.dropFirst()] {
        if let bytes = try? Bytes(hex: digits.dropLast(digits.count % 2)), holdsCardNumber(bytes) {
          return true
        }
      }
    }
    return false
  }

  private static func holdsNumberInBase64(_ text: String) -> Bool {
    let words = text.split { character in
      !character.isLetter && !character.isNumber && character != "+" && character != "/"
    }
    return words.contains { word in
      let padding = String(repeating: "=", count: (4 - word.count % 4) % 4)
      guard let data = Data(base64Encoded: String(word) + padding) else { return false }
      return holdsCardNumber(Bytes(data))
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
      guard
        tag == NumberTag.pan || tag == NumberTag.track1 || tag == NumberTag.track2
          || tag == NumberTag.contactlessTrack2,
        length >= 6, length <= 79
      else { continue }
      let value = data[(index + 2)...].prefix(length)
      // Track 1 is text, with the format code B first.
      let isText = tag == NumberTag.track1
      let text = isText ? String(decoding: value.dropFirst(), as: UTF8.self) : value.hex
      let digits = text.prefix { $0.isASCII && $0.isNumber }
      let rest = text.dropFirst(digits.count)
      let hasForm =
        switch tag {
        case NumberTag.pan: length <= 10 && value.count == length && rest.allSatisfy { $0 == "F" }
        case NumberTag.track1: rest.first == "^"
        default: length <= 19 && rest.first == "D" && rest.dropFirst().prefix(4).isDecimal
        }
      let start = isText ? index + 3 : index + 2
      if hasForm, isCardNumber(digits) { found.append((start, digits, isText)) }
    }
    return found
  }

  private static func isCardNumber(_ digits: Substring) -> Bool {
    CardNumber.lengths.contains(digits.count) && digits.isDecimal && !digits.hasPrefix("0000")
      && CardNumber.passesLuhn(digits)
  }
}
