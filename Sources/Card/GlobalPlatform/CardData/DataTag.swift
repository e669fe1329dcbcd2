/// The objects that GET DATA reads from a security domain (GlobalPlatform 2.3.1, 11.3.2.1).
package enum DataTag {
  package static let issuerNumber: UInt16 = 0x42
  package static let cardNumber: UInt16 = 0x45
  package static let recognitionData: UInt16 = 0x66
  package static let capabilities: UInt16 = 0x67
  package static let sequenceCounter: UInt16 = 0xC1
  package static let confirmationCounter: UInt16 = 0xC2
  package static let diversificationData: UInt16 = 0xCF
  package static let keyInformation: UInt16 = 0xE0
  package static let certificateStore: UInt16 = 0x7F21
  package static let cplc: UInt16 = 0x9F7F
  package static let resources: UInt16 = 0xFF21
}
