import Cryptography
import ISO7816
import Support

/// Secure Channel Protocol 02 with i=15 or 55 (GlobalPlatform 2.3.1, appendix E).
struct SCP02: SecureSession {
  let cardCryptogram: Bytes
  let hostCryptogram: Bytes
  let macSize = 8
  let dataEncryption: (key: SymmetricKey, mode: SymmetricKey.Mode)
  private let encryptionKey: SymmetricKey
  private let commandKey: SymmetricKey
  private let responseKey: SymmetricKey
  private var lastCommandMAC: Bytes?
  private var lastResponseMAC: Bytes?

  init(enc: SymmetricKey, mac: SymmetricKey, dek: SymmetricKey, handshake: Handshake) throws {
    // E.4.1
    func derive(_ key: SymmetricKey, _ constant: UInt8) throws -> SymmetricKey {
      let data = [0x01, constant] + handshake.cardChallenge.prefix(2) + Bytes(repeating: 0, count: 12)
      return try SymmetricKey(.des, Secret(wiping: key.encrypt(data, .cbc())))
    }
    encryptionKey = try derive(enc, 0x82)
    commandKey = try derive(mac, 0x01)
    responseKey = try derive(mac, 0x02)
    dataEncryption = (try derive(dek, 0x81), .ecb)
    // E.4.2
    let (host, card) = (handshake.hostChallenge, handshake.cardChallenge)
    cardCryptogram = try encryptionKey.cbcMAC((host + card).padded(toBlocksOf: 8))
    hostCryptogram = try encryptionKey.cbcMAC((card + host).padded(toBlocksOf: 8))
  }

  /// E.4.4 and E.4.6: the MAC covers the plain data, which is encrypted afterwards.
  mutating func wrap(_ command: CommandAPDU, level: SecurityLevel) throws -> CommandAPDU {
    guard level.contains(.commandMAC) else { return command }
    let icv = try lastCommandMAC.map { try commandKey.singleDES().encrypt($0, .ecb) }
    let covered = command.macHeader(dataCount: command.data.count + macSize) + command.data
    let mac = try commandKey.retailMAC(covered.padded(toBlocksOf: 8), iv: icv)
    lastCommandMAC = mac
    // The R-MAC chain starts from the C-MAC of EXTERNAL AUTHENTICATE.
    lastResponseMAC = lastResponseMAC ?? mac
    var data = command.data
    if level.contains(.commandEncryption), !data.isEmpty {
      data = try encryptionKey.encrypt(data.padded(toBlocksOf: 8), .cbc())
    }
    return try command.protected(data: data + mac)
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
    return isBareError || constantTimeEqual(mac, response.data.suffix(macSize)) ? plain : nil
  }
}
