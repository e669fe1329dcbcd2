import FoundationEssentials
import GlobalPlatform
import ISO7816
import Keystore
import Support
import Trace

/// Overrides for what is otherwise detected or remembered.
package struct AccessOptions: Sendable {
  package enum SCP11Variant: String, Sendable {
    case a, b
  }

  /// The card's key set, as `KeyRing` names them. For SCP11a, the host's key and then its CAs, with commas.
  package var keys: String?
  /// Keys from outside the keystore, which are then the only ones tried.
  package var givenKeys: CandidateKeys?
  package var domain: AID?
  package var channel = ChannelOptions()
  package var scp11: SCP11Variant?
  /// The label of what vouches for the card's SCP11 key.
  package var trust: String?
  /// Tries again on a card that has had too many failed authentications.
  package var isForced = false
  /// Key sets that are tried after all others, as a batch's script may have given them to a card elsewhere.
  package var otherKeys: [String] = []
  /// Takes the place of an identity that the card lacks or shares.
  package var assumedIdentity: String?
  package var isInBatch = false

  package init() {}
}

/// A card whose issuer domain is selected and whose identity has been read.
package struct IdentifiedCard {
  package let domain: SecurityDomain
  package let identity: CardIdentity
  /// What its secure channel was opened with, where that is not what the session has.
  var options: AccessOptions?
}

/// Identifies a card, finds its keys and authenticates to it.
package final class CardAccess {
  package let channel: CardChannel
  var options = AccessOptions() { didSet { channel.options = options.channel } }
  var catalog: Catalog
  package let registry: Registry
  let ring: KeyRing
  let notice: (String) -> Void
  private(set) var lastCard: String?
  let now: () -> Date
  private let tape: (any Tape)?
  private let isInReader: Bool
  private var cardsOnTape: Set<String> = []
  private var warnings: Set<String> = []

  init(channel: CardChannel, configuration: CredentialSession.Configuration, isInReader: Bool) {
    self.channel = channel
    self.isInReader = isInReader && configuration.tape?.isReplaying != true
    registry = Registry(
      path: configuration.registryPath, now: configuration.clock.date,
      isInBatch: configuration.access.isInBatch)
    ring = KeyRing(keystore: configuration.keystore)
    tape = configuration.tape
    notice = configuration.notice
    catalog = configuration.catalog
    now = configuration.clock.date
    channel.onLoadProgress = configuration.progress
  }

  /// Runs `body` with the card to itself. The card is identified anew each time, as it may have been swapped.
  package func withCard<Result>(_ body: (IdentifiedCard) throws -> Result) throws -> Result {
    try channel.link.exclusively {
      defer {
        // At level 00 the channel would stay open to the next program. The result matters more than this.
        if channel.secureChannel?.level.contains(.commandMAC) == false { try? channel.closeSecureChannel() }
        channel.dropSecureChannel()
      }
      return try body(identify())
    }
  }

  /// Like `withCard`, inside a secure channel to the issuer domain.
  package func asOwner<Result>(_ body: (IdentifiedCard) throws -> Result) throws -> Result {
    try openTokensOfCardKeys()
    return try withCard { card in
      try authenticate(to: card)
      return try body(card)
    }
  }

  /// Call it before taking the card for work that may use stored keys. A token that is itself a smart card
  /// looks at every reader when it is opened, and would wait for this one for as long as it is held.
  package func openTokens(holding kind: KeyKind? = nil) throws {
    if isInReader, !channel.link.isHeld { try ring.keystore.openTokens(holding: kind) }
  }

  /// Like `openTokens`, for work that uses no keys but those of a secure channel.
  package func openTokensOfCardKeys() throws { try openTokens(holding: options.scp11 == .a ? nil : .scp) }

  /// Lets the tokens that could not be opened be tried again, once the card is no longer held.
  func retryTokensIfIdle() {
    if isInReader, !channel.link.isHeld { ring.keystore.forgetTokenFailures() }
  }

  func identify() throws -> IdentifiedCard {
    let domain = try SecurityDomain(on: channel, aid: options.domain)
    let identity = try options.assumedIdentity.map(CardIdentity.init) ?? domain.identity()
    lastCard = identity.text
    if let tape, cardsOnTape.insert(identity.text).inserted {
      try registry.share(card: identity.text, through: tape)
    }
    if domain.isCardLocked {
      warnOnce("The card is locked, so no applet works. Its issuer's `gp life-cycle secured` unlocks it.")
    }
    if identity.isAnonymous {
      warnOnce(
        "This card has no serial number, so it shares its remembered keys and names with others like it.")
    }
    if identity.tookHandshake {
      warnOnce(
        "This card tells its identity only in INITIALIZE UPDATE. If it counts those as attempts, run `gp list` now and then to clear them."
      )
    }
    return IdentifiedCard(domain: domain, identity: identity)
  }

  package func info(of card: IdentifiedCard) throws -> SecureElementInfo {
    // The Controlling Authority domain and its certificate store, as Amendment A names them.
    let authority = AID(rid: 0xA0_0000_0151, pix: Bytes("SPCASD".utf8) + [0])
    var certificate: Bytes?
    if try channel.select(authority.bytes).status.isSuccess {
      certificate = try SecurityDomain(on: channel, aid: authority).data(DataTag.certificateStore)
    }
    return SecureElementInfo(
      cardIdentifier: card.identity.text,
      hardwareReleaseVersionInfo: card.identity.cplc?.hardware ?? "unknown",
      secureElementPlatformSigningCertificate: certificate.map { Data($0) },
      issuerDomainAID: Data(card.domain.aid.bytes), answerToReset: Data(channel.link.transport.atr.bytes),
      hasContactlessRegistry: try ContactlessRegistry(on: channel) != nil)
  }

  func warnOnce(_ warning: String) {
    if warnings.insert(warning).inserted { notice(warning) }
  }
}
