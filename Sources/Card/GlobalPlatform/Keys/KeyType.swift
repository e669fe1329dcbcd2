/// The types of a key's components (GlobalPlatform 2.3.1, table 11-16).
enum KeyType {
  static let des: UInt8 = 0x80
  static let aes: UInt8 = 0x88
  static let rsaPublicExponent: UInt8 = 0xA0
  static let rsaPublicModulus: UInt8 = 0xA1
  static let rsaPrivateModulus: UInt8 = 0xA2
  static let ecPublicKey: UInt8 = 0xB0
  static let ecPrivateKey: UInt8 = 0xB1
  static let curveReference: UInt8 = 0xF0
  /// The type is in the next byte, and the length has two.
  static let extendedFormat: UInt8 = 0xFF
}
