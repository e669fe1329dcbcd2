import Cryptography
import ISO7816
import Support

/// A key set that may be the card's.
package struct CandidateKeys: Sendable {
  /// As `--keys` takes it.
  package let name: String
  package let keys: KeySet
  /// The version that the card is known to hold it as.
  package let version: UInt8?

  package init(name: String, keys: KeySet, version: UInt8? = nil) {
    self.name = name
    self.keys = keys
    self.version = version
  }
}

/// An authenticated session with the selected application.
package struct SecureChannel {
  /// Such as `SCP03` or `SCP11a`.
  package let protocolName: String
  package let keyVersion: UInt8
  package let level: SecurityLevel
  /// The card's answer and the candidate that it turned out to hold; `nil` under SCP11.
  package let symmetric: (handshake: Handshake, keys: CandidateKeys)?
  private var session: any SecureSession

  /// Authenticates. The candidates are tried offline against one answer from the card, and if none fits
  /// nothing more is sent, because failed EXTERNAL AUTHENTICATE commands can lock a card for good.
  ///
  /// - Parameter advise: Gives the next step when none fits.
  init(
    candidates: [CandidateKeys], options: ChannelOptions, randomness: Randomness,
    advise: (Handshake) -> String,
    send: (CommandAPDU) throws -> ResponseAPDU
  ) throws {
    func start(_ version: UInt8) throws -> Handshake {
      try Handshake(keyVersion: version, randomness: randomness, send: send)
    }
    let handshake: Handshake
    if options.keyVersion == 0, let likelyVersion = options.likelyVersion {
      do {
        handshake = try start(likelyVersion)
      } catch ErrorCode.cardRefused {
        handshake = try start(0)
      }
    } else {
      handshake = try start(options.keyVersion)
    }
    protocolName = handshake.protocolName
    keyVersion = handshake.keyVersion
    level = options.level ?? handshake.bestLevel(options)
    // Two sets can share the one key that the cryptogram proves; then the version tells them apart.
    var fitting: [(keys: CandidateKeys, session: any SecureSession, proof: Proof)] = []
    for candidate in candidates {
      guard let started = try handshake.session(with: candidate.keys, options: options) else { continue }
      fitting.append((candidate, started.session, started.proof))
    }
    let ofSameVersion = fitting.first { $0.keys.version == handshake.keyVersion }
    guard let started = ofSameVersion ?? fitting.first else {
      let names = candidates.map(\.name).joined(separator: " or ")
      throw SeshellError(
        .wrongKey,
        "The card's \(protocolName) keys (version \(keyVersion.hex)) are not \(names), "
          + "so nothing more was sent. \(advise(handshake))")
    }
    symmetric = (handshake, started.keys)
    session = started.session
    guard handshake.permits(level) else {
      throw SeshellError(
        .featureUnavailable,
        "This \(protocolName) card does not offer security level \(level). Use \(handshake.bestLevel(options))."
      )
    }
    let command = try CommandAPDU.globalPlatform(
      InstructionCode.externalAuthenticate, p1: level.rawValue, p2: 0, data: started.proof.host,
      expectedLength: nil)
    let status = try send(session.wrap(command, level: .commandMAC)).status
    guard status.isSuccess else {
      throw SeshellError(
        .wrongKey,
        status.refusal(of: "EXTERNAL AUTHENTICATE").message
          + " Its cryptogram was right, so the MAC key or security level \(level) is suspect."
          + " Check both before you try again: failed attempts can lock a card.",
        statusWord: status.value)
    }
  }

  init(_ scp11: SCP11, options: ChannelOptions, send: (CommandAPDU) throws -> ResponseAPDU) throws {
    protocolName = scp11.name
    keyVersion = scp11.keyVersion
    symmetric = nil
    level = [.commandMAC, .commandEncryption, .responseMAC, .responseEncryption]
    if let wanted = options.level, wanted != level {
      throw SeshellError(.invalidInput, "SCP11 is always opened at level 33.")
        .advising(GlobalPlatformRemedy.askForNoLevel)
    }
    session = try scp11.start(options: options, send: send)
  }

  /// The algorithm of the session's keys.
  package var algorithm: SymmetricKey.Algorithm { session.dataEncryption.key.algorithm }

  /// The most plain data that fits a data field of `size` bytes once it is protected.
  func capacity(within size: Int) -> Int {
    guard level.contains(.commandMAC) else { return size }
    let room = size - session.macSize
    guard level.contains(.commandEncryption) else { return room }
    // Whole blocks, with at least one byte of padding.
    return room - room % algorithm.blockSize - 1
  }

  mutating func wrap(_ command: CommandAPDU) throws -> CommandAPDU { try session.wrap(command, level: level) }

  /// An answer that is due an R-MAC always has data, which a card may hold back from a command with no Le.
  func leavingRoomForMAC(_ wrapped: CommandAPDU) throws -> CommandAPDU {
    guard level.contains(.responseMAC) else { return wrapped }
    return try wrapped.expecting(wrapped.isExtended ? 65536 : 256)
  }

  mutating func unwrap(_ response: ResponseAPDU, to command: CommandAPDU) throws -> ResponseAPDU {
    guard let plain = try session.unwrapAnySuccess(response, to: command, level: level) else {
      throw SeshellError(
        .invalidResponse,
        "The card's answer (\(response.status)) failed its MAC check, so the secure channel was closed."
      ).advising(GlobalPlatformRemedy.dropResponseProtection).withUnknownOutcome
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
}
