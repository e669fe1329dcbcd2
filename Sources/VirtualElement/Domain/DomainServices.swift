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
    guard command.cla & 0xF8 == 0x80 else { throw Refusal(.classNotSupported) }
    switch command.ins {
    case 0x50: return try initializeUpdate(command)
    case 0x88: return try agreeOnKeys(command)
    // P2 tells SCP11's MUTUAL AUTHENTICATE from EXTERNAL AUTHENTICATE, unless the key is left to be inferred.
    case 0x82 where command.p2 != 0 || (command.cla & 0x04 == 0 && command.data.first == 0xA6):
      return try agreeOnKeys(command)
    case 0x82:
      let (holder, version) = (
        card.registry.keyHolder(for: selected).aid, try session.secureChannel.authenticate(command)
      )
      let hardware = card.registry.hardware
      card.registry[domain: holder].updateSet(version) { set in
        guard let keys = set.channelKeys, hardware.channel(for: keys.enc.algorithm) == .scp02 else { return }
        set.counter = min(set.counter, 0xFFFE) + 1
      }
      return []
    case 0x2A:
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

  /// INITIALIZE UPDATE (E.5.1, and Amendment D, 7.1.1).
  private func initializeUpdate(_ command: CommandAPDU) throws -> Bytes {
    session.endSecureChannel()
    guard command.cla & 0x04 == 0 else { throw Refusal(.classNotSupported) }
    guard command.p2 == 0 else { throw Refusal(.wrongParameters) }
    let holder = card.registry.keyHolder(for: try domain.aid)
    guard !holder.isLocked else { throw Refusal(.conditionsNotSatisfied, "The security domain is locked.") }
    let data = card.registry[domain: holder.aid]
    guard let set = data.channelSet(version: command.p1), let keys = set.channelKeys else {
      throw Refusal(.referencedDataNotFound)
    }
    let (scp, options) = (
      card.registry.hardware.channel(for: keys.enc.algorithm), card.registry.hardware.channelOptions
    )
    let length = scp == .scp03 && options.contains(.s16) ? 16 : 8
    guard command.data.count == length else { throw Refusal(.wrongLength) }
    let (aid, isDerived) = (selected, options.contains(.pseudoRandom))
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
    return (data.objects[DataTag.diversificationData] ?? []) + [set.version] + scheme.greeting
      + trailer
  }
}
