/// The INS bytes that the host sends or looks for (ISO/IEC 7816-4, table 4; GlobalPlatform 2.3.1, table 11-1).
package enum InstructionCode {
  package static let performSecurityOperation: UInt8 = 0x2A
  package static let initializeUpdate: UInt8 = 0x50
  package static let manageChannel: UInt8 = 0x70
  /// SCP11a's MUTUAL AUTHENTICATE has this code too.
  package static let externalAuthenticate: UInt8 = 0x82
  package static let internalAuthenticate: UInt8 = 0x88
  package static let select: UInt8 = 0xA4
  package static let readBinary: UInt8 = 0xB0
  package static let readRecord: UInt8 = 0xB2
  package static let getResponse: UInt8 = 0xC0
  package static let getData: UInt8 = 0xCA
  package static let getDataOdd: UInt8 = 0xCB
  package static let putKey: UInt8 = 0xD8
  package static let storeData: UInt8 = 0xE2
  package static let delete: UInt8 = 0xE4
  package static let install: UInt8 = 0xE6
  package static let load: UInt8 = 0xE8
  /// MANAGE ELF UPGRADE, from Amendment H.
  package static let manageUpgrade: UInt8 = 0xEA
  package static let setStatus: UInt8 = 0xF0
  package static let getStatus: UInt8 = 0xF2
}
