import Support

/// A line of GlobalPlatformPro's or GPShell's debug output that carries an APDU.
enum ForeignLogLine {
  case command(Bytes)
  /// A command before any wrapping, which is all that GPShell's debug file has of it.
  case plainCommand(Bytes)
  /// The wire form of the command that was logged just before it.
  case wrappedCommand(Bytes)
  case response(Bytes)

  /// `nil` for any other line.
  init?(_ line: Substring) throws(SeshellError) {
    func after(_ marker: String) -> Substring? {
      line.utf8.firstRange(of: marker.utf8).map { line[$0.upperBound...] }
    }
    /// GlobalPlatformPro puts the protocol, the lengths and the time before the bytes.
    func bytes(_ text: Substring) throws(SeshellError) -> Bytes {
      try Bytes(hex: text.lastIndex(of: ")").map { text[$0...].dropFirst() } ?? text)
    }
    if let text = after("A>> ") {
      self = .command(try bytes(text))
    } else if let text = after("A<< ") {
      // A failed exchange has the reader's error in place of bytes.
      guard let answer = try? bytes(text) else { return nil }
      self = .response(answer)
    } else if let text = after("Wrapped command --> ") {
      self = .wrappedCommand(try bytes(text))
    } else if let text = after("Command --> ") {
      self = .plainCommand(try bytes(text))
    } else if let text = after("Response <-- ") ?? after("Extended response <-- ")
      ?? after("Chained response <-- ")
    {
      self = .response(try bytes(text))
    } else {
      return nil
    }
  }
}
