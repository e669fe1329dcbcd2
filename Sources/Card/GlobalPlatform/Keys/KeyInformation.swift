import ISO7816
import Support

/// One key in a domain's key information template (GlobalPlatform 2.3.1, 11.3.3.1.1).
package struct KeyInformation: Sendable {
  package let id: UInt8
  package let version: UInt8
  /// Cards report some types wrongly, so these are for showing and not for deciding.
  package let components: [(type: UInt8, length: Int)]

  /// The keys in the value of tag `E0`. Entries that make no sense are left out.
  package static func all(in template: Bytes) -> [KeyInformation] {
    TLV.parseLeading(template).objects.filter { $0.tag == 0xC0 }.compactMap { try? KeyInformation($0.value) }
  }

  private init(_ bytes: Bytes) throws(SeshellError) {
    var reader = ByteReader(bytes, subject: "The key information", code: .invalidResponse)
    id = try reader.byte()
    version = try reader.byte()
    var components: [(type: UInt8, length: Int)] = []
    if reader.next == 0xFF {
      // In the extended format, usage and access follow the components.
      while reader.next == 0xFF {
        components.append((UInt8(try reader.uint16() & 0xFF), Int(try reader.uint16())))
      }
    } else {
      while reader.remaining >= 2 { components.append((try reader.byte(), Int(try reader.byte()))) }
    }
    self.components = components
  }

  /// Such as `AES-128` or `RSA public-1024`.
  package var algorithm: String {
    let names: [UInt8: String] = [
      0x80: "DES", 0x88: "AES", 0xA1: "RSA public", 0xA2: "RSA private", 0xB0: "EC public",
      0xB1: "EC private",
    ]
    guard let (type, length) = components.first(where: { names[$0.type] != nil }), let name = names[type]
    else {
      return components.map { "type \($0.type.hex), \($0.length) bytes" }.joined(separator: "; ")
    }
    // A point has two coordinates, and a length of 0 stands for 256 or more.
    return length == 0 ? "\(name)-2048 or more" : "\(name)-\(length * (type == 0xB0 ? 4 : 8))"
  }
}
