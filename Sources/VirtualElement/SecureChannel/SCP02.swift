import Cryptography
import ISO7816
import Support

/// The card's side of SCP02 (GlobalPlatform 2.3.1, appendix E).
struct SCP02: ChannelScheme {
  /// The "i" parameter: three keys, explicit initiation, an encrypted ICV, the well-known pseudo-random
  /// challenge and no R-MAC (E.1.1).
  static let option: UInt8 = 0x55

  let levels: [UInt8] = [0x00, 0x01, 0x03]
  let greeting: Bytes
  let hostCryptogram: Bytes
  let dataEncryption: (key: SymmetricKey, mode: SymmetricKey.Mode)
  private let enc: SymmetricKey
  private let mac: SymmetricKey
  private var lastMAC: Bytes?

  /// The card challenge for the selected application (E.4.2.3).
  static func challenge(_ keys: ChannelKeys, counter: UInt16, aid: AID) throws -> Bytes {
    Bytes(try sessionKey(keys.mac, 0x01, counter).retailMAC(aid.bytes.padded(toBlocksOf: 8)).prefix(6))
  }

  init(_ keys: ChannelKeys, counter: UInt16, hostChallenge: Bytes, cardChallenge: Bytes) throws {
    enc = try Self.sessionKey(keys.enc, 0x82, counter)
    mac = try Self.sessionKey(keys.mac, 0x01, counter)
    dataEncryption = (try Self.sessionKey(keys.dek, 0x81, counter), .ecb)
    let card = counter.bigEndianBytes(2) + cardChallenge
    greeting = try [0x02] + card + enc.cbcMAC((hostChallenge + card).padded(toBlocksOf: 8))
    hostCryptogram = try enc.cbcMAC((card + hostChallenge).padded(toBlocksOf: 8))
  }

  /// E.4.4 and E.4.6: the MAC is over the clear data.
  mutating func open(_ command: CommandAPDU, number: Int, isEncrypted: Bool) throws -> Bytes? {
    var body = Bytes(command.data.dropLast(8))
    if isEncrypted, !body.isEmpty {
      guard body.count.isMultiple(of: 8), let clear = try enc.decrypt(body, .cbc()).unpadded(blockSize: 8)
      else {
        return nil
      }
      body = clear
    }
    let iv = try lastMAC.map { try mac.singleDES().encrypt($0, .ecb) }
    let expected = try mac.retailMAC(
      (command.macHeader(dataCount: body.count) + body).padded(toBlocksOf: 8), iv: iv)
    lastMAC = expected
    return constantTimeEqual(expected, command.data.suffix(8)) ? body : nil
  }

  /// None of `levels` protects an answer.
  func seal(_ response: ResponseAPDU, number: Int, level: SecurityLevel) -> Bytes { response.data }

  /// E.4.1.
  private static func sessionKey(_ key: SymmetricKey, _ constant: UInt8, _ counter: UInt16) throws
    -> SymmetricKey
  {
    let data = [0x01, constant] + counter.bigEndianBytes(2) + Bytes(repeating: 0, count: 12)
    return try SymmetricKey(.des, Secret(wiping: key.encrypt(data, .cbc())))
  }
}
