import Support

/// The protection of a secure channel, coded as P1 of EXTERNAL AUTHENTICATE.
package struct SecurityLevel: OptionSet, Sendable, CustomStringConvertible {
  package let rawValue: UInt8

  package init(rawValue: UInt8) { self.rawValue = rawValue }

  package static let commandMAC = SecurityLevel(rawValue: 0x01)
  package static let commandEncryption = SecurityLevel(rawValue: 0x02)
  package static let responseMAC = SecurityLevel(rawValue: 0x10)
  package static let responseEncryption = SecurityLevel(rawValue: 0x20)

  /// Reads two hex digits, and refuses a combination that no protocol defines.
  package init(parsing text: String) throws(SeshellError) {
    guard let value = UInt8(text, radix: 16), [0x00, 0x01, 0x03, 0x10, 0x11, 0x13, 0x33].contains(value)
    else {
      throw SeshellError(.invalidInput, "A security level is 00, 01, 03, 10, 11, 13 or 33.")
    }
    self.init(rawValue: value)
  }

  package var description: String { rawValue.hex }
}
