import Cryptography
import ISO7816
import JavaCardVM
import Support

/// The secure channel and the registry, as a security domain offers them to itself and to its applets.
struct DomainServices: CardServices {
  let card: Card
  let session: Session

  var registry: (any RegistryServices)? { AppletRegistry(card: card) }

  var securityLevel: UInt8 { session.secureChannel.level.rawValue }

  /// The selected domain, or the one with which the selected applet is associated.
  var domain: Application {
    get throws {
      guard let domain = card.registry.lineage(of: selected).first(where: \.isDomain), !domain.isLocked else {
        throw Refusal(.conditionsNotSatisfied, "The security domain is locked.")
      }
      return domain
    }
  }

  private var selected: AID { session.selection?.aid ?? card.registry.issuer }

  func processSecurity(_ command: CommandAPDU) throws -> Bytes {
    let plainClass = command.cla & ~(ClassByte.secureMessaging | ClassByte.logicalChannel)
    guard plainClass == ClassByte.proprietary else { throw Refusal(.classNotSupported) }
    switch command.ins {
    case Instruction.initializeUpdate: return try initializeUpdate(command)
    case Instruction.internalAuthenticate: return try agreeOnKeys(command)
    case Instruction.mutualAuthenticate where isForSCP11(command): return try agreeOnKeys(command)
    case Instruction.externalAuthenticate:
      try externalAuthenticate(command)
      return []
    case Instruction.performSecurityOperation:
      try verifyCertificate(unwrap(command))
      return try wrap(ResponseAPDU(status: .success))
    default: throw Refusal(.instructionNotSupported)
    }
  }

  func unwrap(_ command: CommandAPDU) throws -> CommandAPDU { try session.secureChannel.unwrap(command) }
  func wrap(_ response: ResponseAPDU) throws -> Bytes { try session.secureChannel.wrap(response) }
  func decryptData(_ data: Bytes) throws -> Bytes { try session.secureChannel.decrypt(data) }
  func encryptData(_ data: Bytes) throws -> Bytes { try session.secureChannel.encrypt(data) }
  func setSecurityLevel(_ level: UInt8) throws { try session.secureChannel.adjust(to: level) }
  func resetSecurity() { session.endSecureChannel() }

  /// P2 tells SCP11's MUTUAL AUTHENTICATE from EXTERNAL AUTHENTICATE, unless the key is left to be inferred.
  private func isForSCP11(_ command: CommandAPDU) -> Bool {
    if command.p2 != 0 { return true }
    return !command.claimsSecureMessaging && command.data.first == UInt8(SCP11Tag.controlReference)
  }

  /// EXTERNAL AUTHENTICATE. Under SCP02, success advances the sequence counter.
  private func externalAuthenticate(_ command: CommandAPDU) throws {
    let holder = card.registry.keyHolder(for: selected).aid
    let version = try session.secureChannel.authenticate(command)
    let hardware = card.registry.hardware
    card.registry[domain: holder].updateSet(version) { set in
      guard let keys = set.channelKeys, hardware.channel(for: keys.enc.algorithm) == .scp02 else { return }
      set.counter = min(set.counter + 1, 0xFFFF)
    }
  }

  /// INITIALIZE UPDATE (E.5.1, and Amendment D, 7.1.1).
  private func initializeUpdate(_ command: CommandAPDU) throws -> Bytes {
    session.endSecureChannel()
    guard !command.claimsSecureMessaging else { throw Refusal(.classNotSupported) }
    guard command.p2 == 0 else { throw Refusal(.wrongParameters) }
    let holder = card.registry.keyHolder(for: try domain.aid)
    guard !holder.isLocked else { throw Refusal(.conditionsNotSatisfied, "The security domain is locked.") }
    let data = card.registry[domain: holder.aid]
    guard let set = data.channelSet(version: command.p1), let keys = set.channelKeys else {
      throw Refusal(.referencedDataNotFound)
    }
    let scp = card.registry.hardware.channel(for: keys.enc.algorithm)
    let options = card.registry.hardware.channelOptions
    let length = scp == .scp03 && options.contains(.s16) ? 16 : 8
    guard command.data.count == length else { throw Refusal(.wrongLength) }
    let aid = selected
    let isDerived = options.contains(.pseudoRandom)
    let spent = Refusal(.conditionsNotSatisfied, "The sequence counter is spent.")
    let scheme: any ChannelScheme
    var trailer = Bytes()
    switch scp {
    case .scp01:
      scheme = try SCP01(keys, hostChallenge: command.data, cardChallenge: card.randomness.bytes(8))
    case .scp02:
      guard let counter = UInt16(exactly: set.counter), counter < .max else { throw spent }
      let challenge =
        try isDerived ? SCP02.challenge(keys, counter: counter, aid: aid) : card.randomness.bytes(6)
      scheme = try SCP02(
        keys, counter: counter, hostChallenge: command.data, cardChallenge: challenge, options: options)
    case .scp03:
      var challenge = try card.randomness.bytes(length)
      if isDerived {
        guard set.counter < 0xFF_FFFF else { throw spent }
        card.registry[domain: holder.aid].updateSet(set.version) { $0.counter += 1 }
        challenge = try SCP03.challenge(keys, counter: set.counter + 1, aid: aid, length: length)
        trailer = (set.counter + 1).bigEndianBytes(3)
      }
      scheme = try SCP03(keys, hostChallenge: command.data, cardChallenge: challenge, options: options)
    }
    session.secureChannel = SecureChannel(scheme, keyVersion: set.version)
    let diversificationData = data.objects[DataTag.diversificationData] ?? []
    return diversificationData + [set.version] + scheme.greeting + trailer
  }
}
