import Cryptography
import ISO7816
import Support

/// The card's side of SCP01 (GlobalPlatform 2.1.1, appendix D).
struct SCP01: ChannelScheme {
  /// The "i" parameter: three keys, explicit initiation and an ICV that is not encrypted.
  static let option: UInt8 = 0x05

  let levels: [UInt8] = [0x00, 0x01, 0x03]
  let greeting: Bytes
  let hostCryptogram: Bytes
  let dataEncryption: (key: SymmetricKey, mode: SymmetricKey.Mode)
  private let enc: SymmetricKey
  private let mac: SymmetricKey
  private var lastMAC: Bytes?

  /// D.3.1: the session keys come from the halves of the two challenges.
  init(_ keys: ChannelKeys, hostChallenge host: Bytes, cardChallenge card: Bytes) throws {
    let data = [card.suffix(4), host.prefix(4), card.prefix(4), host.suffix(4)].flatMap { $0 }
    enc = try SymmetricKey(.des, Secret(wiping: keys.enc.encrypt(data, .ecb)))
    mac = try SymmetricKey(.des, Secret(wiping: keys.mac.encrypt(data, .ecb)))
    dataEncryption = (keys.dek, .ecb)
    greeting = try [0x01] + card + enc.cbcMAC((host + card).padded(toBlocksOf: 8))
    hostCryptogram = try enc.cbcMAC((card + host).padded(toBlocksOf: 8))
  }

  /// D.3.4: encrypted data starts with its length, and is padded only if that leaves a block unfilled.
  mutating func open(_ command: CommandAPDU, number: Int, isEncrypted: Bool) throws -> Bytes? {
    var body = Bytes(command.data.dropLast(8))
    if isEncrypted, !body.isEmpty {
      guard body.count.isMultiple(of: 8) else { return nil }
      let clear = try enc.decrypt(body, .cbc())
      let framedLength = 1 + Int(clear[0])
      let framed = Bytes(clear.prefix(framedLength))
      let padded = framed.count.isMultiple(of: 8) ? framed : framed.padded(toBlocksOf: 8)
      guard framed.count == framedLength, clear == padded else { return nil }
      body = Bytes(framed.dropFirst())
    }
    let expected = try mac.cbcMAC(
      (command.macHeader(length: body.count + 8) + body).padded(toBlocksOf: 8), iv: lastMAC)
    lastMAC = expected
    return constantTimeEqual(expected, command.data.suffix(8)) ? body : nil
  }

  /// None of `levels` protects an answer.
  func seal(_ response: ResponseAPDU, to command: CommandAPDU, number: Int, level: SecurityLevel) -> Bytes {
    response.data
  }
}
