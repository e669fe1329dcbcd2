import Cryptography
import ISO7816
import Support

/// The card's side of SCP02 (GlobalPlatform 2.3.1, appendix E).
struct SCP02: ChannelScheme {
  /// The constants from which the session keys are derived, after their common first byte (E.4.1).
  private enum Derivation: UInt8 {
    case commandMAC = 0x01
    case responseMAC = 0x02
    case dataEncryption = 0x81
    case encryption = 0x82
  }

  /// The "i" parameter (E.1.1): three keys, explicit initiation and an encrypted ICV, and then the card's choices.
  static func option(_ options: ChannelOptions) -> UInt8 {
    var option: UInt8 = 0x15
    if options.contains(.responseMAC) { option |= 0x20 }
    if options.contains(.pseudoRandom) { option |= 0x40 }
    return option
  }

  let levels: [UInt8]
  let greeting: Bytes
  let hostCryptogram: Bytes
  let dataEncryption: (key: SymmetricKey, mode: SymmetricKey.Mode)
  private let enc: SymmetricKey
  private let mac: SymmetricKey
  private let responseMAC: SymmetricKey
  private var lastMAC: Bytes?
  private var lastResponseMAC: Bytes?

  /// The card challenge for the selected application (E.4.2.3).
  static func challenge(_ keys: ChannelKeys, counter: UInt16, aid: AID) throws -> Bytes {
    let key = try sessionKey(keys.mac, .commandMAC, counter)
    return Bytes(try key.retailMAC(aid.bytes.padded(toBlocksOf: 8)).prefix(6))
  }

  init(
    _ keys: ChannelKeys, counter: UInt16, hostChallenge: Bytes, cardChallenge: Bytes, options: ChannelOptions
  ) throws {
    levels = [0x00, 0x01, 0x03] + (options.contains(.responseMAC) ? [0x10, 0x11, 0x13] : [])
    responseMAC = try Self.sessionKey(keys.mac, .responseMAC, counter)
    enc = try Self.sessionKey(keys.enc, .encryption, counter)
    mac = try Self.sessionKey(keys.mac, .commandMAC, counter)
    dataEncryption = (try Self.sessionKey(keys.dek, .dataEncryption, counter), .ecb)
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
    let iv = try lastMAC.map { lastMAC in try mac.singleDES().encrypt(lastMAC, .ecb) }
    let expected = try mac.retailMAC(
      (command.macHeader(length: body.count + 8) + body).padded(toBlocksOf: 8), iv: iv)
    lastMAC = expected
    // The chain of R-MACs starts from EXTERNAL AUTHENTICATE's C-MAC.
    if number == 0 { lastResponseMAC = expected }
    return constantTimeEqual(expected, command.data.suffix(8)) ? body : nil
  }

  /// E.4.5: the R-MAC covers the clear command too, and an error has one like any other answer.
  mutating func seal(_ response: ResponseAPDU, to command: CommandAPDU, number: Int, level: SecurityLevel)
    throws -> Bytes
  {
    let data = response.status.isNoError ? response.data : []
    var input = [command.cla & 0xF0, command.ins, command.p1, command.p2]
    input += command.data.count.bigEndianBytes(command.data.count > 255 ? 3 : 1) + command.data
    input += data.count.bigEndianBytes(1) + data + [response.status.sw1, response.status.sw2]
    let tag = try responseMAC.retailMAC(input.padded(toBlocksOf: 8), iv: lastResponseMAC)
    lastResponseMAC = tag
    return data + tag
  }

  /// E.4.1.
  private static func sessionKey(_ key: SymmetricKey, _ constant: Derivation, _ counter: UInt16) throws
    -> SymmetricKey
  {
    let data = [0x01, constant.rawValue] + counter.bigEndianBytes(2) + Bytes(repeating: 0, count: 12)
    return try SymmetricKey(.des, Secret(wiping: key.encrypt(data, .cbc())))
  }
}
