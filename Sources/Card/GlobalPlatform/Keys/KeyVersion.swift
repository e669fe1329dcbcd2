/// What a key's version says about it (GlobalPlatform 2.3.1, 11.8, and the UICC Configuration).
package enum KeyVersion {
  /// The versions that a secure channel's key set can be given.
  package static let ofKeySets: ClosedRange<UInt8> = 0x01...0x6F
  package static let dapVerification: UInt8 = 0x73
  /// The usual version of the keys that a card leaves the factory with.
  package static let factory: UInt8 = 0xFF
  /// A key set is the keys with the identifiers 01 to 03.
  package static let lastIDOfKeySet: UInt8 = 0x03

  /// Whether PUT KEY cannot name the version. Such a set goes when the first other one is added.
  package static func isFactory(_ version: UInt8) -> Bool { version > 0x7F }
}
