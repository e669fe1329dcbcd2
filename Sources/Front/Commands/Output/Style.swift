import Platform

/// Colour and weight, for terminals only. `NO_COLOR` and `TERM=dumb` switch them off.
enum Style: String {
  case bold = "1"
  case red = "31"
  case green = "32"
  case yellow = "33"
  /// White on black, since a scanner needs a QR code's colours whatever the terminal's are.
  case barcode = "97;40"

  /// Whether text for this destination may hold escape codes.
  static func isAllowed(on destination: any TextDestination) -> Bool {
    guard destination.isTerminal, EnvironmentVariables.nonEmptyValue(of: "NO_COLOR") == nil else {
      return false
    }
    guard let terminal = EnvironmentVariables.nonEmptyValue(of: "TERM") else { return false }
    return terminal != "dumb"
  }

  private var start: String { "\u{1B}[\(rawValue)m" }
  private var end: String { "\u{1B}[0m" }

  /// `text` must be printable already.
  func applied(to text: String) -> String { start + text + end }

  /// The same, with the codes marked for readline as taking no room.
  func applied(toPrompt text: String) -> String { "\u{1}\(start)\u{2}\(text)\u{1}\(end)\u{2}" }
}
