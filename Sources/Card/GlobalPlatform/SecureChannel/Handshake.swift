import Cryptography
import ISO7816
import Support

/// INITIALIZE UPDATE and its answer, which says what protocol the card speaks.
package struct Handshake {
  /// 1, 2 or 3.
  package let scp: UInt8
  /// The `i` parameter, which only SCP03 gives here (Amendment D, table 5-1); else 0.
  package let implementation: UInt8
  package let diversificationData: Bytes
  package let keyVersion: UInt8
  let hostChallenge: Bytes
  /// For SCP02, the sequence counter and the challenge together.
  let cardChallenge: Bytes
  let cardCryptogram: Bytes
  /// What follows the cryptogram: the sequence counter of an SCP03 card with pseudo-random challenges.
  let sequenceCounter: Bytes

  init(keyVersion wanted: UInt8, randomness: Randomness, send: (CommandAPDU) throws -> ResponseAPDU) throws {
    func initialize(challengeSize: Int) throws -> (challenge: Bytes, response: ResponseAPDU) {
      let challenge = try randomness.bytes(challengeSize)
      return (
        challenge,
        try send(CommandAPDU(cla: 0x80, ins: 0x50, p1: wanted, data: challenge, expectedLength: 256))
      )
    }
    var (challenge, response) = try initialize(challengeSize: 8)
    // A card in S16 mode takes only 16-byte challenges.
    if response.status == .wrongLength { (challenge, response) = try initialize(challengeSize: 16) }
    guard response.status.isSuccess else {
      throw response.refusal(of: "INITIALIZE UPDATE").adding(
        Self.likelyCause(of: response.status, keyVersion: wanted))
    }
    var reader = ByteReader(response.data, subject: "The answer to INITIALIZE UPDATE", code: .invalidResponse)
    hostChallenge = challenge
    diversificationData = try reader.bytes(10)
    keyVersion = try reader.byte()
    scp = try reader.byte()
    guard (1...3).contains(scp) else {
      throw SeshellError(
        .featureUnavailable, "The card answers with SCP\(scp.hex), which seshell does not speak.")
    }
    implementation = scp == 3 ? try reader.byte() : 0
    let size = implementation & 0x01 == 0 ? 8 : 16
    cardChallenge = try reader.bytes(size)
    cardCryptogram = try reader.bytes(size)
    sequenceCounter = try reader.bytes(reader.remaining)
  }

  private static func likelyCause(of status: StatusWord, keyVersion: UInt8) -> String {
    if status == .securityNotSatisfied || status == .authenticationBlocked {
      return
        "Most likely the card has locked itself after too many failed authentications, which no key undoes. Ask its vendor."
    }
    if keyVersion != 0 { return "It may have no key version \(keyVersion.hex); leave out --key-version." }
    return "The selected application may have no keys, or only SCP11; `gp info` shows a card's keys."
  }

  package var protocolName: String { "SCP\(scp.hex)" }
  package var algorithm: SymmetricKey.Algorithm { scp == 3 ? .aes : .des }

  /// Whether the card's cryptogram shows that it holds `keys`. Nothing is sent.
  ///
  /// The cryptogram proves one key of the three: ENC under SCP01 and SCP02, MAC under SCP03.
  package func fits(_ keys: KeySet) throws -> Bool {
    try session(with: keys, options: ChannelOptions()) != nil
  }

  /// The most protection on offer. An SCP02 card does not say here whether it has R-MAC; `options` may.
  func bestLevel(_ options: ChannelOptions) -> SecurityLevel {
    let features = scp == 3 ? implementation : scp == 2 ? (options.implementation ?? 0) & 0x20 : 0
    return SecurityLevel(rawValue: features & 0x20 == 0 ? 0x03 : features & 0x40 == 0 ? 0x13 : 0x33)
  }

  /// Whether `level` is worth sending: a refused EXTERNAL AUTHENTICATE counts as a failed attempt on some cards.
  func permits(_ level: SecurityLevel) -> Bool {
    scp == 2
      ? !level.contains(.responseEncryption)
      : bestLevel(ChannelOptions()).isSuperset(of: level) && level != .responseMAC
  }

  /// The session that `keys` give, or `nil` if the card holds other keys.
  func session(with keys: KeySet, options: ChannelOptions) throws -> (
    session: any SecureSession, proof: Proof
  )? {
    guard keys.keySize == 16 || (scp == 3 && [nil, .kdf3].contains(keys.diversification)) else { return nil }
    let own = try keys.diversified(with: diversificationData).keys(algorithm)
    let started: (session: any SecureSession, proof: Proof)
    switch scp {
    case 1:
      let session = try SCP01(keys: own, handshake: self, options: options)
      started = (session, session.proof)
    case 2:
      let session = try SCP02(keys: own, handshake: self, options: options)
      started = (session, session.proof)
    default: started = try SCP03.start(keys: own, handshake: self, options: options)
    }
    return constantTimeEqual(started.proof.card, cardCryptogram) ? started : nil
  }

  /// Whether the card's challenge is the pseudo-random one that `keys` give for the application `aid`, so that
  /// commands for it can be prepared offline (GlobalPlatform 2.3.1, E.4.2.3; Amendment D, 6.2.2.1).
  package func isPseudoRandom(keys: KeySet, aid: Bytes) throws -> Bool {
    let own = try keys.diversified(with: diversificationData).keys(algorithm)
    if scp == 2 {
      let mac = try SCP02.sessionKey(own[1], constant: 0x01, handshake: self).retailMAC(
        aid.padded(toBlocksOf: 8))
      return mac.starts(with: cardChallenge.dropFirst(2))
    }
    guard implementation & 0x10 != 0 else { return false }
    return try SCP03.derive(
      own[0], constant: 0x02, context: sequenceCounter + aid, count: cardChallenge.count)
      == Secret(cardChallenge)
  }
}

/// The cryptograms with which each side shows that it has the session keys.
struct Proof {
  let card: Bytes
  let host: Bytes
}

extension Proof {
  /// SCP01's and SCP02's, under the session's encryption key.
  init(desKey: SymmetricKey, handshake: Handshake) throws {
    let ours = handshake.hostChallenge
    let theirs = handshake.cardChallenge
    card = try desKey.cbcMAC((ours + theirs).padded(toBlocksOf: 8))
    host = try desKey.cbcMAC((theirs + ours).padded(toBlocksOf: 8))
  }
}
