import Cryptography
import FoundationEssentials
import GlobalPlatform
import ISO7816
import Keystore
import Support

/// Overrides for what is otherwise detected or remembered.
package struct AccessOptions: Sendable {
  /// The label of the card's key set.
  package var keys: String?
  package var keyVersion: UInt8 = 0
  package var domain: AID?

  package init() {}
}

/// A card whose issuer domain is selected and whose identity has been read.
package struct IdentifiedCard {
  package let domain: SecurityDomain
  package let identity: CardIdentity
}

/// Identifies a card, finds its keys and authenticates to it.
package final class CardAccess {
  package let channel: CardChannel
  var options = AccessOptions()
  let registry: Registry
  private(set) var lastCard: String?
  private let keystore: Keystore
  private let notice: (String) -> Void
  private var hasWarnedOfTestKey = false

  init(channel: CardChannel, registry: Registry, keystore: Keystore, notice: @escaping (String) -> Void) {
    self.channel = channel
    self.registry = registry
    self.keystore = keystore
    self.notice = notice
  }

  /// Runs `body` with the card to itself. The card is identified anew each time, as it may have been swapped.
  package func withCard<Result>(_ body: (IdentifiedCard) throws -> Result) throws -> Result {
    try channel.link.exclusively {
      defer { channel.dropSecureChannel() }
      return try body(identify())
    }
  }

  /// Like `withCard`, inside a secure channel to the issuer domain.
  package func asOwner<Result>(_ body: (IdentifiedCard) throws -> Result) throws -> Result {
    try withCard { card in
      try authenticate(to: card)
      return try body(card)
    }
  }

  func identify() throws -> IdentifiedCard {
    let domain = try SecurityDomain(on: channel, aid: options.domain)
    let identity = try domain.identity()
    lastCard = identity.text
    return IdentifiedCard(domain: domain, identity: identity)
  }

  /// Opens a secure channel to the issuer domain, which is selected, and remembers the keys that fitted.
  func authenticate(to card: IdentifiedCard) throws {
    let known = try registry.keys(card: card.identity.text, domain: card.domain.aid)
    let fitted = Registry.KnownKeys(current: try openSecureChannel(known, level: nil).keys.label)
    if fitted != known { try registry.remember(fitted, card: card.identity.text, domain: card.domain.aid) }
  }

  /// Opens a secure channel to the selected application with the keys of `card`, if that is known.
  func openSecureChannel(keysOf card: IdentifiedCard?, level: SecurityLevel?) throws -> SecureChannel {
    let known = try card.map { try registry.keys(card: $0.identity.text, domain: $0.domain.aid) }
    return try openSecureChannel(known ?? Registry.KnownKeys(), level: level)
  }

  /// Gives the card the key set `label`, and returns its version.
  ///
  /// Both sets are on record while the command is under way, so a lost answer cannot lose the card.
  package func replaceKeys(of card: IdentifiedCard, with label: String, version: UInt8?) throws -> UInt8 {
    let (id, domain) = (card.identity.text, card.domain)
    let old = channel.secureChannel?.keys.label
    let newVersion = try domain.replaceKeys(with: keystore.keySet(label), version: version) {
      try registry.remember(Registry.KnownKeys(current: old, pending: label), card: id, domain: domain.aid)
    }
    try registry.remember(Registry.KnownKeys(current: label), card: id, domain: domain.aid)
    return newVersion
  }

  package func info(of card: IdentifiedCard) throws -> SecureElementInfo {
    // The Controlling Authority domain and its certificate store (Amendment A, 3.3).
    let authority = AID(rid: 0xA0_0000_0151, pix: Bytes("SPCASD".utf8) + [0])
    var certificate: Bytes?
    if try channel.select(authority.bytes).status == .success {
      certificate = try SecurityDomain(on: channel, aid: authority).data(0x7F21)
    }
    let hardware = card.identity.cplc.map {
      "IC \($0.fabricator.hex) \($0.icType.hex), OS \($0.operatingSystem.hex) \($0.operatingSystemRelease.hex)"
    }
    return SecureElementInfo(
      cardIdentifier: card.identity.text, hardwareReleaseVersionInfo: hardware ?? "unknown",
      secureElementPlatformSigningCertificate: certificate.map { Data($0) },
      issuerDomainAID: Data(card.domain.aid.bytes), answerToReset: Data(channel.link.transport.atr.bytes),
      hasContactlessRegistry: try ContactlessRegistry(on: channel) != nil)
  }

  private func openSecureChannel(_ known: Registry.KnownKeys, level: SecurityLevel?) throws -> SecureChannel {
    let labels: [String?] = options.keys.map { [$0] } ?? (known.pending.map { [$0] } ?? []) + [known.current]
    let candidates = try labels.map { CandidateKeys(label: $0, keys: try $0.map(keystore.keySet) ?? .test()) }
    let secure = try channel.openSecureChannel(candidates, keyVersion: options.keyVersion, level: level)
    if secure.keys.label == nil, !hasWarnedOfTestKey {
      hasWarnedOfTestKey = true
      notice("This card has the public test key, so anyone can manage it. `gp put-keys` replaces it.")
    }
    return secure
  }
}
