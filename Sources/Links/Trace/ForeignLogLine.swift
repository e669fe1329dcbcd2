import Support

/// A line of GlobalPlatformPro's or GPShell's debug output that carries an APDU.
enum ForeignLogLine {
  case command(Bytes)
  /// A command before any wrapping, which is all that GPShell's debug file has of it.
  case plainCommand(Bytes)
  /// The wire form of the command that was logged just before it.
  case wrappedCommand(Bytes)
  case response(Bytes)
  /// GPShell logs a chained command once, and then the answer to each of its blocks.
  case latestResponse(Bytes)

  /// `nil` for any other line.
  init?(_ line: Substring) throws(SeshellError) {
    // Each marker has an arrow after its start. Most lines have none, and are spared the searches.
    guard line.utf8.dropFirst().contains(where: { $0 == UInt8(ascii: ">") || $0 == UInt8(ascii: "<") }) else {
      return nil
    }
    func after(_ marker: String) -> Substring? {
      guard let found = line.utf8.firstRange(of: marker.utf8) else { return nil }
      return line[found.upperBound...]
    }
    /// GlobalPlatformPro puts the protocol, the lengths and the time before the bytes.
    func bytes(_ text: Substring) throws(SeshellError) -> Bytes {
      guard let bracket = text.lastIndex(of: ")") else { return try Bytes(hex: text) }
      return try Bytes(hex: text[bracket...].dropFirst())
    }
    if let text = after("A>> ") {
      self = .command(try bytes(text))
    } else if let text = after("A<< ") {
      // A failed exchange has the reader's error in place of bytes.
      guard Self.announcedDigits(in: line) != nil || (try? bytes(text)) != nil else { return nil }
      self = .response(try bytes(text))
    } else if let text = after("Wrapped command --> ") {
      self = .wrappedCommand(try bytes(text))
    } else if let text = after("Command --> ") {
      self = .plainCommand(try bytes(text))
    } else if let text = after("Response <-- ") ?? after("Extended response <-- ")
      ?? after("Chained response <-- ")
    {
      self = .latestResponse(try bytes(text))
    } else {
      return nil
    }
  }

  /// The line, with those after it into which a terminal has wrapped one of GlobalPlatformPro's.
  static func unwrap(_ line: String, continuedIn lines: inout LogLines) throws(SeshellError) -> String {
    guard let announced = announcedDigits(in: line[...]) else { return line }
    var whole = line
    var digits = line.reversed().prefix { $0 != ")" }.count(where: \.isHexDigit)
    func isHex(_ text: String) -> Bool { text.allSatisfy { $0.isHexDigit || $0 == " " } }
    while digits < announced, let continuation = lines.next(if: isHex) {
      digits += continuation.count(where: \.isHexDigit)
      whole += continuation
    }
    guard digits >= announced else {
      throw SeshellError(.invalidFile, "The line has fewer bytes than it announces. Get the whole log.")
    }
    return whole
  }

  /// The least number of hex digits that a line's `(0066+2)` or `(4+0008)` promises.
  private static func announcedDigits(in line: Substring) -> Int? {
    guard line.hasPrefix("A>> ") || line.hasPrefix("A<< ") else { return nil }
    let inBrackets = line.drop { $0 != "(" }.dropFirst().prefix { $0 != ")" }
    let lengths = inBrackets.split(separator: "+").compactMap { UInt16($0) }
    return lengths.count == 2 ? 2 * (Int(lengths[0]) + Int(lengths[1])) : nil
  }
}
