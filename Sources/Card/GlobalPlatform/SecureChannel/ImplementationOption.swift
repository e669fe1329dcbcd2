/// The values and bits of a secure channel protocol's `i` parameter (GlobalPlatform 2.3.1, table E-1;
/// Amendment D, table 5-1).
enum ImplementationOption {
  static let usualForSCP01: UInt8 = 0x05
  static let usualForSCP02: UInt8 = 0x55

  /// SCP01 and SCP02.
  static let icvEncryption: UInt8 = 0x10
  /// SCP02 and SCP03.
  static let responseMAC: UInt8 = 0x20

  // SCP03 alone.
  static let s16Mode: UInt8 = 0x01
  static let pseudoRandomChallenge: UInt8 = 0x10
  static let responseEncryption: UInt8 = 0x40
}
