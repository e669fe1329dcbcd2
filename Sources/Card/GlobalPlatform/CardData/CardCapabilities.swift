import ISO7816
import Support

/// The card capability information of GET DATA `67` (GlobalPlatform 2.3.1, H.4).
package struct CardCapabilities: Sendable {
  package struct SecureChannelSupport: Sendable {
    package let scp: UInt8
    package let implementations: Bytes
    package let aesBits: [Int]
  }

  private enum Field {
    static let secureChannel: UInt32 = 0xA0
    static let domainPrivileges: UInt32 = 0x81
    static let applicationPrivileges: UInt32 = 0x82
    static let loadFileHashes: UInt32 = 0x83
  }

  private enum SecureChannelField {
    static let scp: UInt32 = 0x80
    static let implementations: UInt32 = 0x81
    static let keySizes: UInt32 = 0x82
  }

  package let secureChannels: [SecureChannelSupport]
  /// The privileges that a supplementary domain, and an application, can be given.
  package let domainPrivileges: Bytes?
  package let applicationPrivileges: Bytes?
  /// 01 is SHA-1, 02 SHA-256, 03 SHA-384 and 04 SHA-512.
  package let loadFileHashes: Bytes?

  /// Some cards wrap the value in a second tag `67`.
  package init(_ value: Bytes) {
    let objects = TLV.parseLeading(TLV.find(UInt32(DataTag.capabilities), in: value) ?? value).objects
    func field(_ tag: UInt32) -> Bytes? { objects.first { $0.tag == tag }?.value }
    secureChannels = objects.filter { $0.tag == Field.secureChannel }.compactMap { object in
      guard let scp = TLV.find(SecureChannelField.scp, in: object.value)?.first else { return nil }
      let sizes = TLV.find(SecureChannelField.keySizes, in: object.value)?.first ?? 0
      return SecureChannelSupport(
        scp: scp, implementations: TLV.find(SecureChannelField.implementations, in: object.value) ?? [],
        aesBits: [128, 192, 256].enumerated().filter { bit, _ in sizes & (1 << bit) != 0 }.map(\.element))
    }
    domainPrivileges = field(Field.domainPrivileges)
    applicationPrivileges = field(Field.applicationPrivileges)
    loadFileHashes = field(Field.loadFileHashes)
  }
}

/// The extended card resources of GET DATA `FF21`.
package struct CardResources: Sendable {
  private static let applicationsTag: UInt32 = 0x81
  private static let freePersistentTag: UInt32 = 0x82
  private static let freeTransientTag: UInt32 = 0x83

  package let applications: Int?
  package let freePersistent: Int?
  package let freeTransient: Int?

  package init(_ value: Bytes) {
    // The tag starts with FF, which TLV parsers take for filler, so it may still be there.
    var inner = value
    if value.starts(with: DataTag.resources.bigEndianBytes(2)) {
      var reader = ByteReader(value.dropFirst(2), subject: "The card's resources", code: .invalidResponse)
      inner = (try? reader.bytes(reader.berLength())) ?? []
    }
    func number(_ tag: UInt32) -> Int? {
      TLV.find(tag, in: inner).map { Int(clamping: $0.bigEndianValue) }
    }
    applications = number(Self.applicationsTag)
    freePersistent = number(Self.freePersistentTag)
    freeTransient = number(Self.freeTransientTag)
  }
}
