import Cryptography
import ISO7816
import Support

/// The card's side of SCP03 (GlobalPlatform Amendment D 1.1.1).
struct SCP03: ChannelScheme {
  /// The "i" parameter: a random card challenge, with R-MAC and R-ENCRYPTION (5.1).
  static let option: UInt8 = 0x60

  let levels: [UInt8] = [0x00, 0x01, 0x03, 0x11, 0x13, 0x33]
  let greeting: Bytes
  let hostCryptogram: Bytes
  let dataEncryption: (key: SymmetricKey, mode: SymmetricKey.Mode)
  private let enc: SymmetricKey
  private let mac: SymmetricKey
  private let responseMAC: SymmetricKey
  private var chainingValue = Bytes(repeating: 0, count: 16)

  init(_ keys: ChannelKeys, hostChallenge: Bytes, cardChallenge: Bytes) throws {
    // The derivation scheme of 4.1.5, with the constants of table 4-1.
    func derive(_ key: SymmetricKey, _ constant: UInt8, count: Int) throws -> Bytes {
      let label = Bytes(repeating: 0, count: 11) + [constant, 0] + (count * 8).bigEndianBytes(2)
      var output = Bytes()
      for round in 1...(count + 15) / 16 {
        output += try key.cmac(label + [UInt8(round)] + hostChallenge + cardChallenge)
      }
      output.removeLast(output.count - count)
      return output
    }
    func sessionKey(_ key: SymmetricKey, _ constant: UInt8) throws -> SymmetricKey {
      try SymmetricKey(.aes, Secret(wiping: derive(key, constant, count: key.material.count)))
    }
    enc = try sessionKey(keys.enc, 0x04)
    mac = try sessionKey(keys.mac, 0x06)
    responseMAC = try sessionKey(keys.mac, 0x07)
    greeting = try [0x03, Self.option] + cardChallenge + derive(mac, 0x00, count: 8)
    hostCryptogram = try derive(mac, 0x01, count: 8)
    dataEncryption = (keys.dek, .cbc())
  }

  /// 6.2.4 and 6.2.6.
  mutating func open(_ command: CommandAPDU, number: Int, isEncrypted: Bool) throws -> Bytes? {
    let body = Bytes(command.data.dropLast(8))
    chainingValue = try mac.cmac(chainingValue + command.macHeader(dataCount: body.count) + body)
    guard constantTimeEqual(Bytes(chainingValue.prefix(8)), command.data.suffix(8)) else { return nil }
    guard isEncrypted, !body.isEmpty else { return body }
    guard body.count.isMultiple(of: 16) else { return nil }
    return try enc.decrypt(body, mode(number, firstByte: 0x00)).unpadded(blockSize: 16)
  }

  /// 6.2.5 and 6.2.7. An error goes out with no data and no MAC.
  func seal(_ response: ResponseAPDU, number: Int, level: SecurityLevel) throws -> Bytes {
    guard response.status.isCompleted else { return [] }
    var data = response.data
    if level.contains(.responseEncryption), !data.isEmpty {
      data = try enc.encrypt(data.padded(toBlocksOf: 16), mode(number, firstByte: 0x80))
    }
    return try data
      + responseMAC.cmac(chainingValue + data + [response.status.sw1, response.status.sw2]).prefix(8)
  }

  private func mode(_ number: Int, firstByte: UInt8) throws -> SymmetricKey.Mode {
    .cbc(iv: try enc.encrypt([firstByte] + number.bigEndianBytes(15), .ecb))
  }
}
