/// The one bounds-checked cursor through which bytes from a card or a file are read.
package struct ByteReader {
  private var rest: ArraySlice<UInt8>
  private let start: Int
  private let subject: String
  private let code: ErrorCode

  /// `subject` names the data in errors ("The card's key information"), which carry `code`.
  package init(_ bytes: some Collection<UInt8>, subject: String, code: ErrorCode) {
    rest = bytes as? ArraySlice<UInt8> ?? Bytes(bytes)[...]
    start = rest.startIndex
    self.subject = subject
    self.code = code
  }

  package var isAtEnd: Bool { rest.isEmpty }
  package var remaining: Int { rest.count }
  package var offset: Int { rest.startIndex - start }
  /// The next byte, without consuming it.
  package var next: UInt8? { rest.first }

  package mutating func byte() throws(SeshellError) -> UInt8 {
    guard let byte = rest.popFirst() else { throw malformed("it ends early") }
    return byte
  }

  package mutating func uint16() throws(SeshellError) -> UInt16 {
    try UInt16(byte()) << 8 | UInt16(byte())
  }

  package mutating func bytes(_ count: Int) throws(SeshellError) -> Bytes {
    guard (0...rest.count).contains(count) else {
      throw malformed("\(count) bytes are announced but \(rest.count) remain")
    }
    defer { rest = rest.dropFirst(count) }
    return Bytes(rest.prefix(count))
  }

  /// A one-byte length and then that many bytes.
  package mutating func lengthPrefixed() throws(SeshellError) -> Bytes {
    try bytes(Int(byte()))
  }

  /// An error about the data at the current position.
  package func malformed(_ reason: String) -> SeshellError {
    SeshellError(code, "\(subject) is malformed at byte \(offset): \(reason).")
  }
}
