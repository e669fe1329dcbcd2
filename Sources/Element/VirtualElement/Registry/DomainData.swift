import Cryptography
import Support

/// What one security domain keeps.
struct DomainData: Equatable {
  /// What GET DATA returns as it was stored, by tag.
  var objects: [UInt32: Bytes] = [:]
  var keySets: [KeySet] = []

  /// The set that opens a secure channel under this version. Version 0 is the first that can.
  func channelSet(version: UInt8 = 0) -> KeySet? {
    keySets.first { set in (version == 0 || set.version == version) && set.channelKeys != nil }
  }

  /// Every key with its place, in the order of the key information template.
  var keys: [(slot: KeySlot, key: CardKey)] {
    keySets.flatMap { set in
      set.keys.sorted { $0.key < $1.key }.map { identifier, key in
        (KeySlot(identifier: identifier, version: set.version), key)
      }
    }
  }

  subscript(slot: KeySlot) -> CardKey? { keySets.first { $0.version == slot.version }?.keys[slot.identifier] }

  mutating func updateSet(_ version: UInt8, _ change: (inout KeySet) -> Void) {
    if let index = keySets.firstIndex(where: { $0.version == version }) { change(&keySets[index]) }
  }
}

/// Where a key lies in its domain.
struct KeySlot {
  // GlobalPlatform 2.3.1 leaves these to configurations; they are the customary ones.
  static let token = KeySlot(identifier: 1, version: 0x70)
  static let receipt = KeySlot(identifier: 1, version: 0x71)
  static let dap = KeySlot(identifier: 1, version: 0x73)

  let identifier: UInt8
  let version: UInt8

  var bytes: Bytes { [identifier, version] }
}

/// The keys that share a version number.
struct KeySet: Equatable {
  static let factoryVersion: UInt8 = 0xFF
  /// The versions that PUT KEY can give a set.
  static let ordinaryVersions: ClosedRange<UInt8> = 0x01...0x7F
  /// Those of ENC, MAC and DEK, in that order.
  static let channelKeyIdentifiers: ClosedRange<UInt8> = 1...3

  var version: UInt8
  /// By key identifier: 1 is ENC, 2 MAC and 3 DEK.
  var keys: [UInt8: CardKey]
  /// The sequence counter.
  var counter = 0

  /// `nil` unless the set has all three, of one algorithm.
  var channelKeys: ChannelKeys? {
    guard let enc = keys[1]?.symmetric, let mac = keys[2]?.symmetric, let dek = keys[3]?.symmetric,
      enc.algorithm == mac.algorithm, enc.algorithm == dek.algorithm
    else { return nil }
    return ChannelKeys(enc: enc, mac: mac, dek: dek)
  }
}
