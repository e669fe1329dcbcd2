import Cryptography
import ISO7816
import Support

/// The card's side of SCP03 (GlobalPlatform Amendment D 1.1.1, with the S16 mode of 1.2). SCP11 borrows its
/// secure messaging.
struct SCP03: ChannelScheme {
  /// The data derivation constants of table 4-1.
  private enum Derivation: UInt8 {
    case cardCryptogram = 0x00
    case hostCryptogram = 0x01
    case cardChallenge = 0x02
    case encryption = 0x04
    case commandMAC = 0x06
    case responseMAC = 0x07
  }

  /// The "i" parameter (5.1): R-MAC and R-ENCRYPTION, and then the card's choices.
  static func option(_ options: ChannelOptions) -> UInt8 {
    var option: UInt8 = 0x60
    if options.contains(.pseudoRandom) { option |= 0x10 }
    if options.contains(.s16) { option |= 0x01 }
    return option
  }

  let levels: [UInt8] = [0x00, 0x01, 0x03, 0x11, 0x13, 0x33]
  private(set) var greeting = Bytes()
  private(set) var hostCryptogram = Bytes()
  let macLength: Int
  let dataEncryption: (key: SymmetricKey, mode: SymmetricKey.Mode)
  private let enc: SymmetricKey
  private let mac: SymmetricKey
  private let responseMAC: SymmetricKey
  private var chainingValue: Bytes

  /// The pseudo-random card challenge for the selected application (6.2.2.1).
  static func challenge(_ keys: ChannelKeys, counter: Int, aid: AID, length: Int) throws -> Bytes {
    let context = counter.bigEndianBytes(3) + aid.bytes
    return try derive(keys.enc, .cardChallenge, context, count: length).withBytes { Bytes($0[...]) }
  }

  /// The challenges' length is also that of the cryptograms and MACs.
  init(_ keys: ChannelKeys, hostChallenge: Bytes, cardChallenge: Bytes, options: ChannelOptions) throws {
    let context = hostChallenge + cardChallenge
    func sessionKey(_ key: SymmetricKey, _ constant: Derivation) throws -> SymmetricKey {
      try SymmetricKey(.aes, Self.derive(key, constant, context, count: key.material.count))
    }
    self.init(
      session: try ChannelKeys(
        enc: sessionKey(keys.enc, .encryption), mac: sessionKey(keys.mac, .commandMAC), dek: keys.dek),
      responseMAC: try sessionKey(keys.mac, .responseMAC), chainingValue: Bytes(repeating: 0, count: 16),
      macLength: cardChallenge.count)
    let cardCryptogram = try cryptogram(.cardCryptogram, context)
    greeting = [0x03, Self.option(options)] + cardChallenge + cardCryptogram
    hostCryptogram = try cryptogram(.hostCryptogram, context)
  }

  /// Secure messaging under session keys that are agreed already.
  init(session keys: ChannelKeys, responseMAC: SymmetricKey, chainingValue: Bytes, macLength: Int) {
    enc = keys.enc
    mac = keys.mac
    dataEncryption = (keys.dek, .cbc())
    self.responseMAC = responseMAC
    self.chainingValue = chainingValue
    self.macLength = macLength
  }

  private func cryptogram(_ constant: Derivation, _ context: Bytes) throws -> Bytes {
    try Self.derive(mac, constant, context, count: macLength).withBytes { Bytes($0[...]) }
  }

  /// The derivation scheme of 4.1.5.
  private static func derive(_ key: SymmetricKey, _ constant: Derivation, _ context: Bytes, count: Int) throws
    -> Secret
  {
    let label = Bytes(repeating: 0, count: 11) + [constant.rawValue, 0] + (count * 8).bigEndianBytes(2)
    return try key.deriveInCounterMode(prefix: label, suffix: context, count: count)
  }

  /// 6.2.4 and 6.2.6.
  mutating func open(_ command: CommandAPDU, number: Int, isEncrypted: Bool) throws -> Bytes? {
    let body = Bytes(command.data.dropLast(macLength))
    chainingValue = try mac.cmac(chainingValue + command.macHeader(length: command.data.count) + body)
    guard constantTimeEqual(Bytes(chainingValue.prefix(macLength)), command.data.suffix(macLength)) else {
      return nil
    }
    guard isEncrypted, !body.isEmpty else { return body }
    guard body.count.isMultiple(of: 16) else { return nil }
    return try enc.decrypt(body, mode(number, firstByte: 0x00)).unpadded(blockSize: 16)
  }

  /// 6.2.5 and 6.2.7. An error goes out with no data and no MAC.
  func seal(_ response: ResponseAPDU, to command: CommandAPDU, number: Int, level: SecurityLevel) throws
    -> Bytes
  {
    guard response.status.isNoError else { return [] }
    var data = response.data
    if level.contains(.responseEncryption), !data.isEmpty {
      data = try enc.encrypt(data.padded(toBlocksOf: 16), mode(number, firstByte: 0x80))
    }
    let tag = try responseMAC.cmac(chainingValue + data + [response.status.sw1, response.status.sw2])
    return data + tag.prefix(macLength)
  }

  private func mode(_ number: Int, firstByte: UInt8) throws -> SymmetricKey.Mode {
    .cbc(iv: try enc.encrypt([firstByte] + number.bigEndianBytes(15), .ecb))
  }
}
