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
