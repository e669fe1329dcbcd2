import Cryptography
import ISO7816
import Support

/// Secure Channel Protocol 02 with explicit initiation (GlobalPlatform 2.3.1, appendix E).
struct SCP02: SecureSession {
  /// The constants from which session keys are derived.
  enum KeyUse: UInt16 {
    case commandMAC = 0x0101
    case responseMAC = 0x0102
    case dataEncryption = 0x0181
    case encryption = 0x0182
  }

  let proof: Proof
  let macSize = 8
  let dataEncryption: (key: SymmetricKey, mode: SymmetricKey.Mode)
  private let encryptionKey: SymmetricKey
  private let commandKey: SymmetricKey
  private let responseKey: SymmetricKey
  private let encryptsICV: Bool
  private var lastCommandMAC: Bytes?
  private var lastResponseMAC: Bytes?

  init(keys: StaticKeys, handshake: Handshake, options: ChannelOptions) throws {
    encryptionKey = try Self.sessionKey(keys.enc, for: .encryption, handshake: handshake)
    commandKey = try Self.sessionKey(keys.mac, for: .commandMAC, handshake: handshake)
    responseKey = try Self.sessionKey(keys.mac, for: .responseMAC, handshake: handshake)
    dataEncryption = (try Self.sessionKey(keys.dek, for: .dataEncryption, handshake: handshake), .ecb)
    encryptsICV = options.encryptsICV(byDefault: true)
    proof = try Proof(desKey: encryptionKey, handshake: handshake)
  }

  /// E.4.1.
  static func sessionKey(_ key: SymmetricKey, for use: KeyUse, handshake: Handshake) throws -> SymmetricKey {
    let sequenceCounter = handshake.cardChallenge.prefix(2)
    let data = use.rawValue.bigEndianBytes(2) + sequenceCounter + Bytes(repeating: 0, count: 12)
    return try SymmetricKey(.des, Secret(wiping: key.encrypt(data, .cbc())))
  }

  /// E.4.4 and E.4.6: the MAC covers the plain data, which is encrypted afterwards.
  mutating func wrap(_ command: CommandAPDU, level: SecurityLevel) throws -> CommandAPDU {
    guard level.contains(.commandMAC) else { return command }
    var icv = lastCommandMAC
    if encryptsICV, let lastCommandMAC { icv = try commandKey.singleDES().encrypt(lastCommandMAC, .ecb) }
    let covered = command.macHeader(dataCount: command.data.count + macSize) + command.data
    let mac = try commandKey.retailMAC(covered.padded(toBlocksOf: 8), iv: icv)
    lastCommandMAC = mac
    // The R-MAC chain starts from the C-MAC of EXTERNAL AUTHENTICATE.
    if lastResponseMAC == nil { lastResponseMAC = mac }
    var data = command.data
    if level.contains(.commandEncryption), !data.isEmpty {
      data = try encryptionKey.encrypt(data.padded(toBlocksOf: 8), .cbc())
    }
    return try command.protected(data: data + mac)
  }

  func decryptCommand(_ data: Bytes) throws -> Bytes? {
    guard data.count.isMultiple(of: 8) else { return nil }
    return try encryptionKey.decrypt(data, .cbc()).unpadded(blockSize: 8)
  }

  /// E.4.5. Errors are part of the chain too, but under T=0 a card cannot send their R-MAC.
  mutating func unwrap(_ response: ResponseAPDU, to command: CommandAPDU, level: SecurityLevel) throws
    -> ResponseAPDU?
  {
    guard level.contains(.responseMAC) else { return response }
    let plain = ResponseAPDU(data: response.data.dropLast(macSize), status: response.status)
    var covered = [command.basicClass, command.ins, command.p1, command.p2]
    covered += command.data.count.bigEndianBytes(1) + command.data
    covered += plain.data.count.bigEndianBytes(1) + plain.bytes
    let mac = try responseKey.retailMAC(covered.padded(toBlocksOf: 8), iv: lastResponseMAC)
    lastResponseMAC = mac
    let isBareError = response.data.isEmpty && !response.status.isCompleted
    guard isBareError || constantTimeEqual(mac, response.data.suffix(macSize)) else { return nil }
    return plain
  }
}
