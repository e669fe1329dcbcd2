import Cryptography
import ISO7816
import Support

/// Secure Channel Protocol 01 (GlobalPlatform 2.1.1, appendix D). It does not protect answers.
struct SCP01: SecureSession {
  let macSize = 8
  let dataEncryption: (key: SymmetricKey, mode: SymmetricKey.Mode)
  let proof: Proof
  private let encryptionKey: SymmetricKey
  private let commandKey: SymmetricKey
  private let encryptsICV: Bool
  private var lastMAC: Bytes?

  init(keys: StaticKeys, handshake: Handshake, options: ChannelOptions) throws {
    let host = handshake.hostChallenge
    let card = handshake.cardChallenge
    let derivation = Bytes([card.suffix(4), host.prefix(4), card.prefix(4), host.suffix(4)].joined())
    encryptionKey = try SymmetricKey(.des, Secret(wiping: keys.enc.encrypt(derivation, .ecb)))
    commandKey = try SymmetricKey(.des, Secret(wiping: keys.mac.encrypt(derivation, .ecb)))
    dataEncryption = (keys.dek, .ecb)
    encryptsICV = options.encryptsICV(byDefault: false)
    proof = try Proof(desKey: encryptionKey, handshake: handshake)
  }

  mutating func wrap(_ command: CommandAPDU, level: SecurityLevel) throws -> CommandAPDU {
    guard level.contains(.commandMAC) else { return command }
    guard !command.isExtended else {
      throw SeshellError(.commandNotSupported, "SCP01 has no room for an extended length. Send short APDUs.")
    }
    var icv = lastMAC
    if encryptsICV, let lastMAC { icv = try commandKey.encrypt(lastMAC, .ecb) }
    let covered = command.macHeader(dataCount: command.data.count + macSize) + command.data
    let mac = try commandKey.cbcMAC(covered.padded(toBlocksOf: 8), iv: icv)
    lastMAC = mac
    var data = command.data
    if level.contains(.commandEncryption), !data.isEmpty {
      // The clear length goes first, so whole blocks need no padding (D.3.4).
      data = data.count.bigEndianBytes(1) + data
      if !data.count.isMultiple(of: 8) { data = data.padded(toBlocksOf: 8) }
      data = try encryptionKey.encrypt(data, .cbc())
    }
    return try command.protected(data: data + mac)
  }

  func decryptCommand(_ data: Bytes) throws -> Bytes? {
    guard data.count.isMultiple(of: 8) else { return nil }
    var reader = ByteReader(
      try encryptionKey.decrypt(data, .cbc()), subject: "The command", code: .invalidInput)
    return try? reader.lengthPrefixed()
  }

  func unwrap(_ response: ResponseAPDU, to command: CommandAPDU, level: SecurityLevel) -> ResponseAPDU? {
    response
  }
}
