import ISO7816
import Support

/// One key in a domain's key information template (GlobalPlatform 2.3.1, 11.3.3.1.1).
package struct KeyInformation: Sendable {
  private static let entryTag: UInt32 = 0xC0
  private static let typeNames: [UInt8: String] = [
    KeyType.des: "DES", KeyType.aes: "AES", KeyType.rsaPublicModulus: "RSA public",
    KeyType.rsaPrivateModulus: "RSA private", KeyType.ecPublicKey: "EC public",
    KeyType.ecPrivateKey: "EC private",
  ]

  package let id: UInt8
  package let version: UInt8
  /// Cards report some types wrongly, so these are for showing and not for deciding.
  package let components: [(type: UInt8, length: Int)]

  /// The keys in the value of tag `E0`. Entries that make no sense are left out.
  package static func all(in template: Bytes) -> [KeyInformation] {
    TLV.parseLeading(template).objects.filter { $0.tag == entryTag }.compactMap {
      try? KeyInformation($0.value)
    }
  }

  private init(_ bytes: Bytes) throws(SeshellError) {
    var reader = ByteReader(bytes, subject: "The key information", code: .invalidResponse)
    id = try reader.byte()
    version = try reader.byte()
    var components: [(type: UInt8, length: Int)] = []
    if reader.next == KeyType.extendedFormat {
      // In the extended format, usage and access follow the components.
      while reader.next == KeyType.extendedFormat {
        components.append((UInt8(try reader.uint16() & 0xFF), Int(try reader.uint16())))
      }
    } else {
      while reader.remaining >= 2 { components.append((try reader.byte(), Int(try reader.byte()))) }
    }
    self.components = components
  }

  /// Such as `AES-128` or `RSA public-1024`.
  package var algorithm: String {
    for (type, length) in components {
      guard let name = Self.typeNames[type] else { continue }
      // A length of 0 stands for 256 or more.
      if length == 0 { return "\(name)-2048 or more" }
      // A point has two coordinates.
      let bits = type == KeyType.ecPublicKey ? length * 4 : length * 8
      return "\(name)-\(bits)"
    }
    return components.map { type, length in "type \(type.hex), \(length) bytes" }.joined(separator: "; ")
  }
}
