import ISO7816
import Support

/// The card capability information of GET DATA `67` (GlobalPlatform 2.3.1, H.4).
package struct CardCapabilities: Sendable {
  package struct SecureChannelSupport: Sendable {
    package let scp: UInt8
    package let implementations: Bytes
    package let aesBits: [Int]
  }

  package let secureChannels: [SecureChannelSupport]
  /// The privileges that a supplementary domain, and an application, can be given.
  package let domainPrivileges: Bytes?
  package let applicationPrivileges: Bytes?
  /// 01 is SHA-1, 02 SHA-256, 03 SHA-384 and 04 SHA-512.
  package let loadFileHashes: Bytes?

  /// Some cards wrap the value in a second tag `67`.
  package init(_ value: Bytes) {
    let objects = TLV.parseLeading(TLV.find(0x67, in: value) ?? value).objects
    func field(_ tag: UInt32) -> Bytes? { objects.first { $0.tag == tag }?.value }
    secureChannels = objects.filter { $0.tag == 0xA0 }.compactMap { object in
      guard let scp = TLV.find(0x80, in: object.value)?.first else { return nil }
      let sizes = TLV.find(0x82, in: object.value)?.first ?? 0
      return SecureChannelSupport(
        scp: scp, implementations: TLV.find(0x81, in: object.value) ?? [],
        aesBits: (0..<3).filter { sizes >> $0 & 1 != 0 }.map { 128 + 64 * $0 })
    }
    domainPrivileges = field(0x81)
    applicationPrivileges = field(0x82)
    loadFileHashes = field(0x83)
  }
}

/// The extended card resources of GET DATA `FF21`.
package struct CardResources: Sendable {
  package let applications: Int?
  package let freePersistent: Int?
  package let freeTransient: Int?

  package init(_ value: Bytes) {
    // The tag starts with FF, which TLV parsers take for filler, so it may still be there.
    var reader = ByteReader(value, subject: "The card's resources", code: .invalidResponse)
    let inner =
      value.starts(with: [0xFF, 0x21]) ? try? (reader.berTag(), reader.bytes(reader.berLength())).1 : value
    func number(_ tag: UInt32) -> Int? {
      TLV.find(tag, in: inner ?? []).map { Int(clamping: $0.bigEndianValue) }
    }
    applications = number(0x81)
    freePersistent = number(0x82)
    freeTransient = number(0x83)
  }
}
