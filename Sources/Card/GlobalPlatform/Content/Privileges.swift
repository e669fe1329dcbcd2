import Support

/// An application's privileges, as three bytes (GlobalPlatform 2.3.1, 11.1.2).
package struct Privileges: OptionSet, Sendable {
  package let rawValue: UInt32

  package init(rawValue: UInt32) { self.rawValue = rawValue }

  /// From the one or three bytes that cards send.
  package init(bytes: Bytes) { rawValue = UInt32((bytes + [0, 0, 0]).prefix(3).bigEndianValue) }

  /// From one or three bytes in hex, or from names with commas between them, in any case and with any dashes.
  package init(parsing text: String) throws(SeshellError) {
    if let bytes = try? Bytes(hex: text), bytes.count == 1 || bytes.count == 3 {
      self.init(bytes: bytes)
      return
    }
    self = []
    for word in text.split(separator: ",").map({ $0.lowercased().filter(\.isLetter) }) where word != "none" {
      guard let index = Self.bitNames.firstIndex(where: { $0.lowercased() == word }) else {
        let names = Self.bitNames.joined(separator: ", ")
        throw SeshellError(
          .invalidInput, "Privileges are hex, `none`, or some of these with commas: \(names).")
      }
      insert(Privileges(bit: index))
    }
    // Table 11-7: the domain's own privileges include the bits that they build on.
    if contains(.mandatedDAP) { insert(.dapVerification) }
    if contains(.dapVerification) || contains(.delegatedManagement) { insert(.securityDomain) }
  }

  /// Bits are counted from the first byte's highest.
  private init(bit index: Int) { rawValue = 0x80_0000 >> index }

  package static let securityDomain = Privileges(rawValue: 0x80_0000)
  package static let dapVerification = Privileges(rawValue: 0x40_0000)
  static let delegatedManagement = Privileges(rawValue: 0x20_0000)
  package static let mandatedDAP = Privileges(rawValue: 0x01_0000)

  /// One byte where that is enough, since older cards take no more.
  package var bytes: Bytes {
    rawValue & 0xFFFF == 0 ? [UInt8(truncatingIfNeeded: rawValue >> 16)] : rawValue.bigEndianBytes(3)
  }

  package var names: [String] {
    Self.bitNames.enumerated().filter { index, _ in contains(Privileges(bit: index)) }.map(\.element)
  }

  private static let bitNames = [
    "SecurityDomain", "DAPVerification", "DelegatedManagement", "CardLock", "CardTerminate", "CardReset",
    "CVMManagement", "MandatedDAPVerification", "TrustedPath", "AuthorizedManagement", "TokenVerification",
    "GlobalDelete", "GlobalLock", "GlobalRegistry", "FinalApplication", "GlobalService", "ReceiptGeneration",
    "CipheredLoadFileDataBlock", "ContactlessActivation", "ContactlessSelfActivation",
  ]
}
