import Cryptography
import ISO7816
import Support

/// Secure Channel Protocol 03, in S8 and S16 modes (GlobalPlatform Amendment D 1.2).
struct SCP03: SecureSession {
  /// What is derived, by its constant (table 4-1).
  enum Derived: UInt8 {
    case cardCryptogram = 0x00
    case hostCryptogram = 0x01
    case cardChallenge = 0x02
    case encryptionKey = 0x04
    case commandKey = 0x06
    case responseKey = 0x07
  }

  /// The first byte of the block from which an ICV is made.
  private enum Direction: UInt8 {
    case command = 0x00
    case response = 0x80
  }

  let macSize: Int
  let dataEncryption: (key: SymmetricKey, mode: SymmetricKey.Mode)
  private let encryptionKey: SymmetricKey
  private let commandKey: SymmetricKey
  private let responseKey: SymmetricKey
  private let countsOnlyData: Bool
  private var chainingValue: Bytes
  /// The number of the last command; EXTERNAL AUTHENTICATE is number 0 (6.2.6).
  private var counter: Int

  /// Takes the session's ENC, MAC and R-MAC keys and the DEK. SCP11 starts the MAC chain from its `receipt`.
  init(sessionKeys keys: [SymmetricKey], macSize: Int, receipt: Bytes?, options: ChannelOptions) {
    encryptionKey = keys[0]
    commandKey = keys[1]
    responseKey = keys[2]
    dataEncryption = (keys[3], .cbc())
    self.macSize = macSize
    countsOnlyData = options.countsOnlyData
    chainingValue = receipt ?? Bytes(repeating: 0, count: 16)
    counter = receipt == nil ? -1 : 0
  }

  /// 6.2.1 and 6.2.2.
  static func start(keys: StaticKeys, handshake: Handshake, options: ChannelOptions) throws -> (
    any SecureSession, Proof
  ) {
    let context = handshake.hostChallenge + handshake.cardChallenge
    let macSize = handshake.cardCryptogram.count
    func sessionKey(_ derived: Derived, from key: SymmetricKey) throws -> SymmetricKey {
      try SymmetricKey(.aes, derive(derived, from: key, context: context, count: key.material.count))
    }
    let encryptionKey = try sessionKey(.encryptionKey, from: keys.enc)
    let commandKey = try sessionKey(.commandKey, from: keys.mac)
    let responseKey = try sessionKey(.responseKey, from: keys.mac)
    func cryptogram(_ derived: Derived) throws -> Bytes {
      try derive(derived, from: commandKey, context: context, count: macSize).withBytes { $0 }
    }
    let session = SCP03(
      sessionKeys: [encryptionKey, commandKey, responseKey, keys.dek], macSize: macSize, receipt: nil,
      options: options)
    return (session, Proof(card: try cryptogram(.cardCryptogram), host: try cryptogram(.hostCryptogram)))
  }

  /// 4.1.5.
  static func derive(_ derived: Derived, from key: SymmetricKey, context: Bytes, count: Int) throws -> Secret
  {
    let label = Bytes(repeating: 0, count: 11) + [derived.rawValue]
    let prefix = label + [0] + (count * 8).bigEndianBytes(2)
    return try key.deriveInCounterMode(prefix: prefix, suffix: context, count: count)
  }

  /// 6.2.4 and 6.2.6: the data is encrypted first, and the MAC covers the result.
  mutating func wrap(_ command: CommandAPDU, level: SecurityLevel) throws -> CommandAPDU {
    guard level.contains(.commandMAC) else { return command }
    if !countsOnlyData || !command.data.isEmpty { counter += 1 }
    var data = command.data
    if level.contains(.commandEncryption), !data.isEmpty {
      data = try encryptionKey.encrypt(data.padded(toBlocksOf: 16), .cbc(iv: icv(for: .command)))
    }
    chainingValue = try commandKey.cmac(
      chainingValue + command.macHeader(dataCount: data.count + macSize) + data)
    return try command.protected(data: data + chainingValue.prefix(macSize))
  }

  func decryptCommand(_ data: Bytes) throws -> Bytes? {
    guard data.count.isMultiple(of: 16) else { return nil }
    var next = self
    next.counter += 1
    return try encryptionKey.decrypt(data, .cbc(iv: next.icv(for: .command))).unpadded(blockSize: 16)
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
    let padded = try encryptionKey.decrypt(body.data, .cbc(iv: icv(for: .response)))
    // One recorded S16 card pads by more than a block. The MAC has been checked, so that is harmless.
    guard let plain = padded.unpadded(blockSize: padded.count) else { return nil }
    return ResponseAPDU(data: plain, status: response.status)
  }

  private func icv(for direction: Direction) throws -> Bytes {
    try encryptionKey.encrypt([direction.rawValue] + counter.bigEndianBytes(15), .ecb)
  }
}
