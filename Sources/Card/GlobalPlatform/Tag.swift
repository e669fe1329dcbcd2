/// The tags that several commands share (GlobalPlatform 2.3.1, chapter 11). `DataTag` has GET DATA's.
enum Tag {
  static let aid: UInt32 = 0x4F
  /// In an answer to SELECT, the application's own AID.
  static let selectedName: UInt32 = 0x84
  /// In a domain's answer to SELECT.
  static let largestDataField: UInt32 = 0x9F65
  static let lifeCycle: UInt32 = 0x9F70
}
