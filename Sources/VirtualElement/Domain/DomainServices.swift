import ISO7816
import JavaCardVM
import Support

/// The issuer domain's secure channel and registry, as it offers them to itself and to applets.
struct DomainServices: CardServices {
  let card: Card
  let session: Session

  var cardLifeCycle: UInt8 { card.registry.lifeCycle.rawValue }

  func lifeCycle(of applet: AID) -> UInt8? { card.registry.application(applet.bytes)?.lifeCycle }

  /// An applet may move among its own states or lock itself, but never unlock (GlobalPlatform 2.3.1, 5.3.1).
  func setLifeCycle(of applet: AID, to state: UInt8) -> Bool {
    let locks = state & Application.lockedBit != 0
    guard card.registry.application(applet.bytes)?.isSelectable == true,
      locks || state & Application.selectable == Application.selectable
    else { return false }
    card.registry.update(applet) { $0.lifeCycle = locks ? $0.lifeCycle | Application.lockedBit : state }
    return true
  }

  var securityLevel: UInt8 { session.secureChannel.level.rawValue }

  func processSecurity(_ command: CommandAPDU) throws -> Bytes {
    guard command.cla == 0x80 || command.cla == 0x84 else { throw Refusal(.classNotSupported) }
    switch command.ins {
    case 0x50: return try initializeUpdate(command)
    case 0x82:
      let version = try session.secureChannel.authenticate(command)
      if card.registry.hardware.secureChannel == .scp02,
        let index = card.registry.keySets.firstIndex(where: { $0.version == version })
      {
        card.registry.keySets[index].counter = min(card.registry.keySets[index].counter, 0xFFFE) + 1
      }
      return []
    default: throw Refusal(.instructionNotSupported)
    }
  }

  func unwrap(_ command: CommandAPDU) throws -> CommandAPDU { try session.secureChannel.unwrap(command) }
  func wrap(_ response: ResponseAPDU) throws -> Bytes { try session.secureChannel.wrap(response) }
  func decryptData(_ data: Bytes) throws -> Bytes { try session.secureChannel.decrypt(data) }
  func encryptData(_ data: Bytes) throws -> Bytes { try session.secureChannel.encrypt(data) }
  func resetSecurity() { session.endSecureChannel() }

  /// INITIALIZE UPDATE (E.5.1, and Amendment D, 7.1.1).
  private func initializeUpdate(_ command: CommandAPDU) throws -> Bytes {
    session.endSecureChannel()
    guard command.cla == 0x80 else { throw Refusal(.classNotSupported) }
    guard command.p2 == 0 else { throw Refusal(.wrongParameters) }
    let options = card.registry.hardware.channelOptions
    let length = card.registry.hardware.secureChannel == .scp03 && options.contains(.s16) ? 16 : 8
    guard command.data.count == length else { throw Refusal(.wrongLength) }
    let set = card.registry.keySets.first {
      $0.channelKeys != nil && (command.p1 == 0 || $0.version == command.p1)
    }
    guard let set, let keys = set.channelKeys else { throw Refusal(.referencedDataNotFound) }
    let (aid, isDerived) = (session.selection?.aid ?? IssuerDomain.aid, options.contains(.pseudoRandom))
    let spent = Refusal(.conditionsNotSatisfied, "The sequence counter is spent.")
    let scheme: any ChannelScheme
    var trailer = Bytes()
    switch card.registry.hardware.secureChannel {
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
      if isDerived, let index = card.registry.keySets.firstIndex(of: set) {
        guard set.counter < 0xFF_FFFF else { throw spent }
        card.registry.keySets[index].counter += 1
        challenge = try SCP03.challenge(keys, counter: set.counter + 1, aid: aid, length: length)
        trailer = (set.counter + 1).bigEndianBytes(3)
      }
      scheme = try SCP03(keys, hostChallenge: command.data, cardChallenge: challenge, options: options)
    }
    session.secureChannel = SecureChannel(scheme, keyVersion: set.version)
    return (card.registry.dataObjects[DataTag.diversificationData] ?? []) + [set.version] + scheme.greeting
      + trailer
  }
}
