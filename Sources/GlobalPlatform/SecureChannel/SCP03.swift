import Cryptography
import ISO7816
import Support

/// Secure Channel Protocol 03, in S8 and S16 modes (GlobalPlatform Amendment D 1.2).
struct SCP03: SecureSession {
  let cardCryptogram: Bytes
  let hostCryptogram: Bytes
  let macSize: Int
  let dataEncryption: (key: SymmetricKey, mode: SymmetricKey.Mode)
  private let encryptionKey: SymmetricKey
  private let commandKey: SymmetricKey
  private let responseKey: SymmetricKey
  private var chainingValue = Bytes(repeating: 0, count: 16)
  /// Counts every command, with data or not; EXTERNAL AUTHENTICATE is number 0 (6.2.6).
  private var counter = -1

  init(enc: SymmetricKey, mac: SymmetricKey, dek: SymmetricKey, handshake: Handshake) throws {
    // 4.1.5
    func derive(_ key: SymmetricKey, _ constant: UInt8, count: Int) throws -> Secret {
      try key.deriveInCounterMode(
        prefix: Bytes(repeating: 0, count: 11) + [constant, 0] + (count * 8).bigEndianBytes(2),
        suffix: handshake.hostChallenge + handshake.cardChallenge, count: count)
    }
    let keySize = enc.material.count
    macSize = handshake.cardCryptogram.count
    encryptionKey = try SymmetricKey(.aes, derive(enc, 0x04, count: keySize))
    commandKey = try SymmetricKey(.aes, derive(mac, 0x06, count: keySize))
    responseKey = try SymmetricKey(.aes, derive(mac, 0x07, count: keySize))
    dataEncryption = (dek, .cbc())
    cardCryptogram = try derive(commandKey, 0x00, count: macSize).withBytes { $0 }
    hostCryptogram = try derive(commandKey, 0x01, count: macSize).withBytes { $0 }
  }

  /// 6.2.4 and 6.2.6: the data is encrypted first, and the MAC covers the result.
  mutating func wrap(_ command: CommandAPDU, level: SecurityLevel) throws -> CommandAPDU {
    guard level.contains(.commandMAC) else { return command }
    counter += 1
    var data = command.data
    if level.contains(.commandEncryption), !data.isEmpty {
      data = try encryptionKey.encrypt(data.padded(toBlocksOf: 16), .cbc(iv: icv(firstByte: 0x00)))
    }
    chainingValue = try commandKey.cmac(
      chainingValue + command.macHeader(dataCount: data.count + macSize) + data)
    return try command.protected(data: data + chainingValue.prefix(macSize))
  }

  /// 6.2.5 and 6.2.7.
  func unwrap(_ response: ResponseAPDU, to command: CommandAPDU, level: SecurityLevel) throws -> ResponseAPDU?
  {
    guard level.contains(.responseMAC) else { return response }
    // An error has no R-MAC, so any data that comes with it is not to be trusted.
    guard response.status.isCompleted else { return ResponseAPDU(status: response.status) }
    let body = ResponseAPDU(data: response.data.dropLast(macSize), status: response.status)
    let mac = try responseKey.cmac(chainingValue + body.bytes)
    guard constantTimeEqual(Bytes(mac.prefix(macSize)), response.data.suffix(macSize)) else { return nil }
    guard level.contains(.responseEncryption), !body.data.isEmpty else { return body }
    guard body.data.count.isMultiple(of: 16) else { return nil }
    let padded = try encryptionKey.decrypt(body.data, .cbc(iv: icv(firstByte: 0x80)))
    // One recorded S16 card pads by more than a block. The MAC has been checked, so that is harmless.
    return padded.unpadded(blockSize: padded.count).map { ResponseAPDU(data: $0, status: response.status) }
  }

  private func icv(firstByte: UInt8) throws -> Bytes {
    try encryptionKey.encrypt([firstByte] + counter.bigEndianBytes(15), .ecb)
  }
}
