import Glibc

/// Colour and weight, for terminals only. `NO_COLOR` and `TERM=dumb` switch them off.
enum Style: String {
  case bold = "1"
  case red = "31"
  case green = "32"
  case yellow = "33"
  /// White on black, since a scanner needs a QR code's colours whatever the terminal's are.
  case barcode = "97;40"

  /// Whether output to this file may hold escape codes.
  static func isAllowed(on descriptor: Int32) -> Bool {
    isatty(descriptor) == 1 && Settings.environment("NO_COLOR") == nil
      && ![nil, "dumb"].contains(Settings.environment("TERM"))
  }

  /// `text` must be printable already. In a prompt, readline needs the codes marked as taking no room.
  func applied(to text: String, on descriptor: Int32, inPrompt: Bool = false) -> String {
    guard Self.isAllowed(on: descriptor) else { return text }
    let (open, close) = inPrompt ? ("\u{1}", "\u{2}") : ("", "")
    return "\(open)\u{1B}[\(rawValue)m\(close)\(text)\(open)\u{1B}[0m\(close)"
  }
}

extension String {
  /// The columns that a terminal gives the text: two for East Asian characters and emoji.
  var displayWidth: Int {
    let wide: [ClosedRange<UInt32>] = [
      0x1100...0x115F, 0x2E80...0xA4CF, 0xAC00...0xD7A3, 0xF900...0xFAFF, 0xFF00...0xFF60, 0x20000...0x3FFFD,
    ]
    return count
      + count { character in
        !character.isASCII
          && character.unicodeScalars.contains { scalar in
            scalar.properties.isEmojiPresentation || wide.contains { $0.contains(scalar.value) }
          }
      }
  }
}
