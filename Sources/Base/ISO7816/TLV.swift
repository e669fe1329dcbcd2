import Support

/// One BER-TLV data object (ISO/IEC 7816-4, 6.3).
///
/// A constructed value is parsed only on request, because cards put non-TLV bytes inside constructed tags.
public struct TLV: Hashable, Sendable {
  /// The tag's one to four bytes as a number, such as `0x9F70`.
  public let tag: UInt32
  /// The value's bytes.
  public let value: [UInt8]

  /// How deep ``find(_:in:)`` looks.
  package static let depthLimit = 32

  /// An object from its parts.
  public init(_ tag: UInt32, _ value: [UInt8]) {
    self.tag = tag
    self.value = value
  }

  /// The encoded object, with the shortest length field.
  public var bytes: [UInt8] { tagBytes + Self.encodedLength(value.count) + value }

  /// Whether the tag says that the value holds further objects.
  public var isConstructed: Bool { (tagBytes.first ?? 0) & 0x20 != 0 }

  /// Parses a run of objects, skipping `00` and `FF` filler between them.
  /// Throws `invalidResponse`, naming the byte, if one is malformed.
  public static func parse(_ bytes: [UInt8]) throws(SeshellError) -> [TLV] {
    let (objects, failure) = parseLeading(bytes)
    if let failure { throw failure }
    return objects
  }

  /// The value of the first object with `tag`, looking into constructed objects to a depth of 32.
  /// Bytes that are not TLV are passed over.
  public static func find(_ tag: UInt32, in bytes: [UInt8]) -> [UInt8]? {
    find(tag, in: bytes, depth: depthLimit)
  }

  /// The whole objects at the start of `bytes`, and why parsing stopped if it did so before the end.
  package static func parseLeading(_ bytes: Bytes) -> (objects: [TLV], failure: SeshellError?) {
    var reader = ByteReader(bytes, subject: "The TLV data", code: .invalidResponse)
    var objects: [TLV] = []
    do {
      while let first = reader.next {
        if isFiller(first) {
          _ = try reader.byte()
        } else {
          objects.append(TLV(try reader.berTag(), try reader.bytes(reader.berLength())))
        }
      }
      return (objects, nil)
    } catch {
      return (objects, error)
    }
  }

  /// Whether a byte that stands where a tag would is only padding.
  package static func isFiller(_ byte: UInt8) -> Bool { byte == 0x00 || byte == 0xFF }

  package static func encodedLength(_ count: Int) -> Bytes {
    if count < 0x80 { return [UInt8(count)] }
    let digits = count.bigEndianBytes(4).drop { $0 == 0 }
    return [0x80 | UInt8(digits.count)] + digits
  }

  private var tagBytes: Bytes { tag.bigEndianBytes(max(1, 4 - tag.leadingZeroBitCount / 8)) }

  private static func find(_ tag: UInt32, in bytes: Bytes, depth: Int) -> Bytes? {
    for object in parseLeading(bytes).objects {
      if object.tag == tag { return object.value }
      if object.isConstructed, depth > 1, let found = find(tag, in: object.value, depth: depth - 1) {
        return found
      }
    }
    return nil
  }
}

extension ByteReader {
  package mutating func berTag() throws(SeshellError) -> UInt32 {
    var tag = UInt32(try byte())
    guard tag & 0x1F == 0x1F else { return tag }
    repeat {
      guard tag >> 24 == 0 else { throw malformed("a tag is longer than four bytes") }
      tag = try tag << 8 | UInt32(byte())
    } while tag & 0x80 != 0
    return tag
  }

  package mutating func berLength() throws(SeshellError) -> Int {
    let first = try byte()
    if first < 0x80 { return Int(first) }
    guard (0x81...0x84).contains(first) else { throw malformed("\(first.hex) does not start a length") }
    return Int(clamping: try bytes(Int(first & 0x7F)).bigEndianValue)
  }
}
