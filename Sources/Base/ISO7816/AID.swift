import Support

/// An application identifier of 5 to 16 bytes (ISO/IEC 7816-4, 12.2.3).
public struct AID: Hashable, Sendable, CustomStringConvertible {
  /// The identifier's bytes.
  public let bytes: [UInt8]

  /// Throws `invalidInput` unless there are 5 to 16 bytes.
  public init(_ bytes: [UInt8]) throws(SeshellError) {
    guard (5...16).contains(bytes.count) else {
      throw SeshellError(.invalidInput, "An AID has 5 to 16 bytes; this one has \(bytes.count).")
    }
    self.bytes = bytes
  }

  /// Reads hex in any case, with optional spaces or colons between bytes.
  public init(hex: String) throws(SeshellError) {
    try self.init(Bytes(hex: hex))
  }

  /// An AID that a specification fixes, in the parts that ISO defines so that no length check can fail.
  package init(rid: UInt64, pix: Bytes = []) {
    bytes = rid.bigEndianBytes(5) + pix.prefix(11)
  }

  /// Upper-case hex.
  public var description: String { bytes.hex }
}
