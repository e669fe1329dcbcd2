import Cryptography
import ISO7816
import Support

/// A key set that may be the card's, with the name that messages give it.
package struct CandidateKeys {
  /// The keystore label, or `nil` for the public test key.
  package let label: String?
  package let keys: KeySet

  package init(label: String?, keys: KeySet) {
    self.label = label
    self.keys = keys
  }
}

/// An authenticated session with the selected application.
package struct SecureChannel {
  package let handshake: Handshake
  package let level: SecurityLevel
  /// The candidate that the card turned out to hold.
  package let keys: CandidateKeys
  private var session: any SecureSession

  /// Authenticates. The candidates are tried offline against one answer from the card, and if none fits
  /// nothing more is sent, because failed EXTERNAL AUTHENTICATE commands can lock a card for good.
  init(
    over link: CardLink, candidates: [CandidateKeys], keyVersion: UInt8, level wanted: SecurityLevel?,
    randomness: Randomness
  ) throws {
    let handshake = try Self.initializeUpdate(over: link, keyVersion: keyVersion, randomness: randomness)
    self.handshake = handshake
    level = wanted ?? handshake.bestLevel
    let fitting = try candidates.compactMap { keys in
      try handshake.session(with: keys.keys).map { (keys, $0) }
    }
    guard let first = fitting.first else {
      let tried = candidates.map { $0.label.map { "the key set \($0)" } ?? "the public test key" }
      throw SeshellError(
        .wrongKey,
        "The card's \(handshake.protocolName) keys (version \(handshake.keyVersion.hex)) are not "
          + "\(tried.joined(separator: " or ")). No authentication was attempted. Import the card's keys with "
          + "`key import LABEL --type scp` and pass --keys LABEL.")
    }
    (keys, session) = first
    guard handshake.permits(level) else {
      throw SeshellError(
        .featureUnavailable,
        "This \(handshake.protocolName) card does not offer security level \(level). Use \(handshake.bestLevel)."
      )
    }
    let command = try CommandAPDU(cla: 0x80, ins: 0x82, p1: level.rawValue, data: session.hostCryptogram)
    let status = try link.transmit(session.wrap(command, level: .commandMAC)).status
    guard status == .success else {
      // The card's cryptogram proves only one key of the three.
      let isKey = status == .securityNotSatisfied || status.value == 0x6300
      throw SeshellError(
        isKey ? .wrongKey : .cardRefused,
        status.refusal(of: "EXTERNAL AUTHENTICATE").message
          + " Its cryptogram was right, so the MAC key or security level \(level) is suspect."
          + " Check both before you try again: failed attempts can lock a card.",
        statusWord: status.value)
    }
  }

  /// The most plain data that fits a data field of `size` bytes once it is protected.
  func capacity(within size: Int) -> Int {
    guard level.contains(.commandMAC) else { return size }
    let (room, block) = (size - session.macSize, handshake.algorithm.blockSize)
    return level.contains(.commandEncryption) ? room - room % block - 1 : room
  }

  mutating func wrap(_ command: CommandAPDU) throws -> CommandAPDU { try session.wrap(command, level: level) }

  mutating func unwrap(_ response: ResponseAPDU, to command: CommandAPDU) throws -> ResponseAPDU {
    guard let plain = try session.unwrap(response, to: command, level: level) else {
      throw SeshellError(
        .invalidResponse,
        "The card's answer (\(response.status)) failed its MAC check, so the secure channel was closed. "
          + "If the applet does not protect its answers, use `secure open --level 03`."
      ).withUnknownOutcome
    }
    return plain
  }

  /// Encrypts whole blocks of sensitive data under the data encryption key.
  package func encrypt(_ data: Bytes) throws -> Bytes {
    try session.dataEncryption.key.encrypt(data, session.dataEncryption.mode)
  }

  /// Encrypts a key under the data encryption key.
  package func encrypt(_ key: SymmetricKey) throws -> Bytes {
    try session.dataEncryption.key.wrap(key, session.dataEncryption.mode)
  }

  static func initializeUpdate(over link: CardLink, keyVersion: UInt8, randomness: Randomness) throws
    -> Handshake
  {
    func send(challengeSize: Int) throws -> (challenge: Bytes, response: ResponseAPDU) {
      let challenge = try randomness.bytes(challengeSize)
      let command = try CommandAPDU(
        cla: 0x80, ins: 0x50, p1: keyVersion, data: challenge, expectedLength: 256)
      return (challenge, try link.transmit(command))
    }
    var (challenge, response) = try send(challengeSize: 8)
    // A card in S16 mode takes only 16-byte challenges.
    if response.status == .wrongLength { (challenge, response) = try send(challengeSize: 16) }
    guard response.status == .success else {
      throw response.status.refusal(of: "INITIALIZE UPDATE").adding(
        keyVersion == 0
          ? "The selected application may offer no secure channel."
          : "It may have no key version \(keyVersion.hex); leave out --key-version.")
    }
    return try Handshake(hostChallenge: challenge, answer: response.data)
  }
}
