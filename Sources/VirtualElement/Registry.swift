import Cryptography
import ISO7816
import JavaCardVM
import Support

/// The card's persistent state outside the virtual machine (GlobalPlatform 2.3.1, 6.5).
struct Registry: Equatable {
  /// What is fixed when the card is made.
  struct Hardware: Equatable {
    let secureChannel: VirtualCard.Profile.SecureChannel
    let channelOptions: ChannelOptions
    let platform: Platform
    let transmissionProtocol: TransmissionProtocol
    let hasContactlessRegistry: Bool
    let memory: MemorySize
  }

  var hardware: Hardware
  var lifeCycle = CardLifeCycle.opReady
  /// What GET DATA returns as it was stored, by tag.
  var dataObjects: [UInt32: Bytes] = [:]
  /// The first is the default.
  var keySets: [KeySet] = []
  /// The installed applets, in the order in which SELECT searches them.
  var applications: [Application] = []
  /// Counts changes to the applications (Amendment C, 3.11.2.3).
  var updateCounter: UInt16 = 0

  /// The algorithm of the secure channel's keys.
  var keyAlgorithm: SymmetricKey.Algorithm { hardware.secureChannel == .scp03 ? .aes : .des }

  func application(_ aid: Bytes) -> Application? { applications.first { $0.aid.bytes == aid } }

  /// Changes an application's entry and counts the change, if it is one.
  mutating func update(_ aid: AID, _ change: (inout Application) -> Void) {
    guard let index = applications.firstIndex(where: { $0.aid == aid }) else { return }
    let before = applications[index]
    change(&applications[index])
    // Locking deactivates, and unlocking does not undo that (Amendment C, 8.1).
    if applications[index].isLocked, hardware.hasContactlessRegistry {
      applications[index].isActivated = false
    }
    guard applications[index] != before else { return }
    applications[index].updateCounter &+= 1
    updateCounter &+= 1
  }
}

extension Registry {
  /// A card fresh from the factory. Six bytes of `serial` become CPLC's serial number and batch.
  init(_ profile: VirtualCard.Profile, serial: Bytes) throws {
    var options = ChannelOptions()
    if profile.offersResponseMAC { options.insert(.responseMAC) }
    if profile.usesPseudoRandomChallenge { options.insert(.pseudoRandom) }
    if profile.usesS16 { options.insert(.s16) }
    self.init(
      hardware: Hardware(
        secureChannel: profile.secureChannel, channelOptions: options, platform: profile.platform,
        transmissionProtocol: profile.transmissionProtocol,
        hasContactlessRegistry: profile.hasContactlessRegistry,
        memory: MemorySize(persistent: profile.persistentMemory, transient: profile.transientMemory)))
    // The fabricator, IC type and operating system are made up; dates are YDDD.
    let chip: Bytes = [0x5E, 0x5E, 0x00, 0x01, 0x5E, 0x5E, 0x60, 0x01, 0x00, 0x01]
    let identity = [0x60, 0x01] + (serial + Bytes(repeating: 0, count: 6)).prefix(6)
    dataObjects = [
      DataTag.cplc: chip + identity + Bytes(repeating: 0, count: 24), DataTag.issuerNumber: [0, 0, 0, 0],
      DataTag.cardNumber: identity, DataTag.diversificationData: [0, 0] + identity,
    ]
    var keys: [UInt8: SymmetricKey] = [:]
    for (identifier, key) in zip(1...UInt8(3), profile.keys.map { Secret($0) }) {
      let own = try profile.diversification?.cardKey(
        master: key, identifier: identifier, data: [0, 0] + identity)
      keys[identifier] = try SymmetricKey(keyAlgorithm, own ?? key)
    }
    keySets = [KeySet(version: profile.keyVersion, keys: keys)]
  }
}

/// The tags of the issuer domain's stored data objects.
enum DataTag {
  static let issuerNumber: UInt32 = 0x42
  static let cardNumber: UInt32 = 0x45
  static let diversificationData: UInt32 = 0xCF
  static let managerURL: UInt32 = 0x5F50
  static let cplc: UInt32 = 0x9F7F
}

/// Coded as in GlobalPlatform 2.3.1, table 11-6.
enum CardLifeCycle: UInt8 {
  case opReady = 0x01
  case initialized = 0x07
  case secured = 0x0F
  case locked = 0x7F
  case terminated = 0xFF

  /// Figure 5-1.
  func canBecome(_ next: CardLifeCycle) -> Bool {
    switch (self, next) {
    case (.opReady, .initialized), (.initialized, .secured), (.secured, .locked), (.locked, .secured): true
    default: next == .terminated && self != .terminated
    }
  }
}

/// The keys that share a version number.
struct KeySet: Equatable {
  static let factoryVersion: UInt8 = 0xFF

  var version: UInt8
  /// By key identifier: 1 is ENC, 2 MAC and 3 DEK.
  var keys: [UInt8: SymmetricKey]
  /// The sequence counter.
  var counter = 0

  /// `nil` unless the set has all three.
  var channelKeys: ChannelKeys? {
    guard let enc = keys[1], let mac = keys[2], let dek = keys[3] else { return nil }
    return ChannelKeys(enc: enc, mac: mac, dek: dek)
  }
}

/// An application's entry in the registry.
struct Application: Equatable {
  static let installed: UInt8 = 0x03
  static let selectable: UInt8 = 0x07
  static let lockedBit: UInt8 = 0x80

  let aid: AID
  let loadFile: AID
  var lifeCycle = installed
  var privileges: Privileges = []
  /// The sum of the `Interface` values over which it can be reached.
  var interfaces = Interface.wired.rawValue | Interface.contactless.rawValue
  /// Whether it may be selected over the contactless interface at present.
  var isActivated = true
  var updateCounter: UInt16 = 0

  var isLocked: Bool { lifeCycle & Self.lockedBit != 0 }
  var isSelectable: Bool { !isLocked && lifeCycle & Self.selectable == Self.selectable }

  func has(_ interface: Interface) -> Bool { interfaces & interface.rawValue != 0 }
  func isVisible(on interface: Interface) -> Bool { has(interface) && (interface == .wired || isActivated) }
}

/// The three privilege bytes as one number (GlobalPlatform 2.3.1, 11.1.2).
struct Privileges: OptionSet {
  let rawValue: Int

  static let cardReset = Privileges(rawValue: 0x04_0000)
  /// Card Lock, Card Terminate, Card Reset, CVM Management and Contactless Self-Activation.
  static let grantable = Privileges(rawValue: 0x1E_0010)

  var bytes: Bytes { rawValue.bigEndianBytes(3) }
}

/// A physical way in to the card, coded as in Amendment C, table 5-2.
enum Interface: UInt8 {
  case wired = 0x80
  case contactless = 0x40
}
