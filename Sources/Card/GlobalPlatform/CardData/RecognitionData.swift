import ISO7816
import Support

/// What a card says about its platform, in GET DATA `66` or its FCI (GlobalPlatform 2.3.1, appendix H).
package struct RecognitionData: Sendable {
  /// Such as `2.3.1`.
  package private(set) var platformVersion: String?
  /// Every protocol on offer, each with its `i` parameter.
  package private(set) var secureChannels: [(scp: UInt8, implementation: Bytes)] = []
  /// The chip's object identifier, with dots.
  package private(set) var chip: String?
  /// False if it had to be read leniently.
  package private(set) var isStandard = true

  /// Finds template `73` anywhere in `bytes`, since cards add stray bytes and wrappers; `nil` if there is none.
  package init?(in bytes: Bytes) {
    guard let template = TLV.find(0x73, in: bytes) else { return nil }
    let objects = TLV.parseLeading(template).objects
    func identifiers(under tag: UInt32) -> [Bytes] {
      objects.filter { $0.tag == tag }.flatMap { TLV.parseLeading($0.value).objects }.filter {
        $0.tag == 0x06
      }.map(\.value)
    }
    // GlobalPlatform's arc is 1.2.840.114283. Some cards have another country in place of 840.
    func arcs(_ identifier: Bytes, under branch: UInt8) -> Bytes? {
      identifier.firstRange(of: [0x86, 0xFC, 0x6B, branch]).map { Bytes(identifier[$0.upperBound...]) }
    }
    platformVersion = identifiers(under: 0x60).lazy.compactMap { arcs($0, under: 2) }.first?.map(String.init)
      .joined(separator: ".")
    // These are plain bytes and not arcs: SCP80 is written as 80.
    secureChannels = identifiers(under: 0x64).compactMap { arcs($0, under: 4) }.compactMap { rest in
      rest.first.map { ($0, Bytes(rest.dropFirst())) }
    }
    chip = identifiers(under: 0x66).first.map(Self.dotted)
    isStandard = objects.first { $0.tag == 0x06 }?.value == [0x2A, 0x86, 0x48, 0x86, 0xFC, 0x6B, 0x01]
  }

  private static func dotted(_ identifier: Bytes) -> String {
    var arcs = [UInt64]()
    var arc = UInt64()
    for byte in identifier {
      arc = arc << 7 | UInt64(byte & 0x7F)
      guard byte & 0x80 == 0 else { continue }
      let root = min(arc / 40, 2)
      arcs += arcs.isEmpty ? [root, arc - root * 40] : [arc]
      arc = 0
    }
    return arcs.map(String.init).joined(separator: ".")
  }
}
