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
    func initialize(with challenge: Bytes) throws -> ResponseAPDU {
      try send(.globalPlatform(InstructionCode.initializeUpdate, p1: wanted, p2: 0, data: challenge))
    }
    var challenge = try randomness.bytes(8)
    var response = try initialize(with: challenge)
    // A card in S16 mode takes only 16-byte challenges.
    if response.status == .wrongLength {
      challenge = try randomness.bytes(16)
      response = try initialize(with: challenge)
    }
    guard response.status.isSuccess else { throw Self.refusal(response, keyVersion: wanted) }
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
    let size = implementation & ImplementationOption.s16Mode == 0 ? 8 : 16
    cardChallenge = try reader.bytes(size)
    cardCryptogram = try reader.bytes(size)
    sequenceCounter = try reader.bytes(reader.remaining)
  }

  private static func refusal(_ response: ResponseAPDU, keyVersion: UInt8) -> SeshellError {
    let error = response.refusal(of: "INITIALIZE UPDATE")
    if response.status == .securityNotSatisfied || response.status == .authenticationBlocked {
      return error.adding(
        "Most likely the card has locked itself after too many failed authentications, which no key undoes. "
          + "Ask its vendor.")
    }
    guard keyVersion != 0 else { return error.advising(GlobalPlatformRemedy.lookAtKeys) }
    return error.advising(GlobalPlatformRemedy.letCardChooseKeyVersion(insteadOf: keyVersion))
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
    var level: SecurityLevel = [.commandMAC, .commandEncryption]
    if scp == 2, let stated = options.implementation, stated & ImplementationOption.responseMAC != 0 {
      level.insert(.responseMAC)
    }
    if scp == 3, implementation & ImplementationOption.responseMAC != 0 {
      level.insert(.responseMAC)
      if implementation & ImplementationOption.responseEncryption != 0 { level.insert(.responseEncryption) }
    }
    return level
  }

  /// Whether `level` is worth sending: a refused EXTERNAL AUTHENTICATE counts as a failed attempt on some cards.
  func permits(_ level: SecurityLevel) -> Bool {
    if scp == 2 { return !level.contains(.responseEncryption) }
    return bestLevel(ChannelOptions()).isSuperset(of: level) && level != .responseMAC
  }

  /// The session that `keys` give, or `nil` if the card holds other keys.
  func session(with keys: KeySet, options: ChannelOptions) throws -> (
    session: any SecureSession, proof: Proof
  )? {
    let takesLongKeys = scp == 3 && (keys.diversification == nil || keys.diversification == .kdf3)
    guard keys.keySize == 16 || takesLongKeys else { return nil }
    let own = try StaticKeys(keys, for: self)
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
    let own = try StaticKeys(keys, for: self)
    if scp == 2 {
      let key = try SCP02.sessionKey(own.mac, for: .commandMAC, handshake: self)
      let mac = try key.retailMAC(aid.padded(toBlocksOf: 8))
      return mac.starts(with: cardChallenge.dropFirst(2))
    }
    guard implementation & ImplementationOption.pseudoRandomChallenge != 0 else { return false }
    let expected = try SCP03.derive(
      .cardChallenge, from: own.enc, context: sequenceCounter + aid, count: cardChallenge.count)
    return expected == Secret(cardChallenge)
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
