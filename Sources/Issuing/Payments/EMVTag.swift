import Support

/// The data objects that payments are read from (EMV 4.3 Book 3, annex A; EMV QR Code Specification, 3).
enum EMVTag {
  static let applicationID: UInt32 = 0x4F
  static let track2: UInt32 = 0x57
  static let accountNumber: UInt32 = 0x5A
  static let applicationTemplate: UInt32 = 0x61
  static let commonTemplate: UInt32 = 0x62
  static let interchangeProfile: UInt32 = 0x82
  static let formatIndicator: UInt32 = 0x85
  static let terminalVerificationResults: UInt32 = 0x95
  static let transactionDate: UInt32 = 0x9A
  static let transactionType: UInt32 = 0x9C
  static let expiryDate: UInt32 = 0x5F24
  static let currency: UInt32 = 0x5F2A
  static let sequenceNumber: UInt32 = 0x5F34
  static let amount: UInt32 = 0x9F02
  static let otherAmount: UInt32 = 0x9F03
  static let issuerApplicationData: UInt32 = 0x9F10
  static let terminalCountry: UInt32 = 0x9F1A
  static let cryptogram: UInt32 = 0x9F26
  static let transactionCounter: UInt32 = 0x9F36
  static let unpredictableNumber: UInt32 = 0x9F37
}

extension UInt32 {
  /// A tag in hex, without zeros in front.
  var tagText: String { bigEndianBytes(4).drop { $0 == 0 }.hex }
}
