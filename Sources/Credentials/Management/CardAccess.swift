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
}

/// Identifies a card, finds its keys and authenticates to it.
package final class CardAccess {
  /// Many cards lock for good after about ten; this leaves room for what other tools have used up.
  private static let failureLimit = 3

  package let channel: CardChannel
  var options = AccessOptions() { didSet { channel.options = options.channel } }
  var catalog: Catalog
  package let registry: Registry
  let ring: KeyRing
  let notice: (String) -> Void
  private(set) var lastCard: String?
  private let now: () -> Date
  private let tape: (any Tape)?
  private var cardsOnTape: Set<String> = []
  private var warnings: Set<String> = []

  init(channel: CardChannel, configuration: CredentialSession.Configuration) {
    self.channel = channel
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
    try withCard { card in
      try authenticate(to: card)
      return try body(card)
    }
  }

  func identify() throws -> IdentifiedCard {
    let domain = try SecurityDomain(on: channel, aid: options.domain)
    let identity = try options.assumedIdentity.map(CardIdentity.init) ?? domain.identity()
    lastCard = identity.text
    if let tape, cardsOnTape.insert(identity.text).inserted {
      try registry.share(card: identity.text, through: tape)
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

  /// Opens a secure channel to the issuer domain, which is selected, and remembers the keys that fitted.
  func authenticate(to card: IdentifiedCard) throws {
    let secure = try openSecureChannel(keysOf: card)
    // Keys that are derived on the spot have no name to be remembered by.
    guard let name = secure.symmetric?.keys.name, (try? KeyRing.validate(name)) != nil else { return }
    try confirm(name, version: secure.keyVersion, on: card)
  }

  /// Selects the issuer domain and authenticates afresh, as many cards need after they have refused a write.
  package func authenticateAgain(to card: IdentifiedCard) throws {
    _ = try SecurityDomain(on: channel, aid: card.domain.aid)
    try authenticate(to: card)
  }

  /// Opens a secure channel to the selected application with the keys of `card`, if that is known.
  /// Failures are counted, and after three in a row nothing is sent unless the options force it.
  package func openSecureChannel(
    keysOf card: IdentifiedCard?, preferring own: CandidateKeys? = nil, level: SecurityLevel? = nil
  ) throws -> SecureChannel {
    let failures = try card.map { try registry.failures(card: $0.identity.text) } ?? 0
    guard failures < Self.failureLimit || options.isForced else {
      throw SeshellError(
        .tooManyFailures,
        "Authentication to this card has failed \(failures) times in a row, and more failures may lock it for good. "
          + "Make sure of the keys, then add --force.")
    }
    let selected =
      channel.selectedName.flatMap { try? AID($0) } ?? card?.domain.aid ?? SecurityDomain.usualAID
    let known = try card.map { try registry.keys(card: $0.identity.text, domain: selected) } ?? []
    channel.options.level = level ?? options.channel.level
    channel.options.likelyVersion = likelyVersion(among: known)
    let secure: SecureChannel
    do {
      if let variant = options.scp11 {
        secure = try SCP11Opener(keystore: ring.keystore, options: options, now: now()).open(
          variant, on: channel)
      } else {
        var keys = try candidates(for: card, selected: selected, known: known, preferring: own)
        for name in options.otherKeys where !keys.contains(where: { $0.name == name }) {
          keys.append(CandidateKeys(name: name, keys: try ring.keySet(name)))
        }
        secure = try channel.openSecureChannel(keys, advise: ring.search)
      }
    } catch let error as SeshellError where error.code == .wrongKey {
      guard let card else { throw error }
      try registry.countFailure(card: card.identity.text, application: selected)
      throw error.adding(
        "This is failure \(failures + 1) in a row; after \(Self.failureLimit), seshell stops trying.")
    }
    if failures > 0, let card {
      // Another domain's keys say nothing about the issuer's.
      let clearsAll = options.isForced || (options.domain == nil && selected == card.domain.aid)
      try registry.clearFailures(card: card.identity.text, application: clearsAll ? nil : selected)
    }
    if options.scp11 == .a, let card {
      for label in options.keys?.split(separator: ",") ?? [] {
        try noteUse(of: String(label), version: secure.keyVersion, on: card)
      }
    }
    if secure.symmetric?.keys.name.hasPrefix(KeyRing.testName) == true {
      warnOnce("This card has the public test key, so anyone can manage it. `gp put-keys` replaces it.")
    }
    return secure
  }

  package func info(of card: IdentifiedCard) throws -> SecureElementInfo {
    // The Controlling Authority domain and its certificate store, as Amendment A names them.
    let authority = AID(rid: 0xA0_0000_0151, pix: Bytes("SPCASD".utf8) + [0])
    var certificate: Bytes?
    if try channel.select(authority.bytes).status == .success {
      certificate = try SecurityDomain(on: channel, aid: authority).data(0x7F21)
    }
    return SecureElementInfo(
      cardIdentifier: card.identity.text,
      hardwareReleaseVersionInfo: card.identity.cplc?.hardware ?? "unknown",
      secureElementPlatformSigningCertificate: certificate.map { Data($0) },
      issuerDomainAID: Data(card.domain.aid.bytes), answerToReset: Data(channel.link.transport.atr.bytes),
      hasContactlessRegistry: try ContactlessRegistry(on: channel) != nil)
  }

  /// The version that the domain last answered with, unless a lost PUT KEY has left that in doubt.
  private func likelyVersion(among known: [KnownKeys]) -> UInt8? {
    guard !known.contains(where: { $0.isPending && $0.replaces != nil }) else { return nil }
    return known.first { !$0.isPending && $0.name == options.keys ?? $0.name && $0.version <= 0x7F }?.version
  }

  /// A credential's own keys, and then what `--keys` names, or what is remembered and the test key.
  private func candidates(
    for card: IdentifiedCard?, selected: AID, known: [KnownKeys], preferring own: CandidateKeys?
  ) throws -> [CandidateKeys] {
    if let given = options.givenKeys { return [given] }
    // The issuer domain is no credential's, so the catalog need not be read for it.
    let isIssuerDomain = options.domain == nil && selected == card?.domain.aid
    let derived =
      try own
      ?? (isIssuerDomain ? nil : card).flatMap { try CredentialDomain(selected, access: self)?.keys(on: $0) }
    let first = derived.map { [$0] } ?? []
    if let name = options.keys { return try first + [CandidateKeys(name: name, keys: ring.keySet(name))] }
    var known = known
    if let card, known.isEmpty || options.domain != nil || selected != card.domain.aid {
      // An applet, or a domain that has no keys yet, uses those of the domain above it.
      known += try registry.keys(card: card.identity.text, domain: nil).filter { !known.contains($0) }
    }
    let test = CandidateKeys(name: KeyRing.testName, keys: try .test())
    do {
      let remembered = try ring.candidates(known)
      return first + remembered + (remembered.contains { $0.name == test.name } ? [] : [test])
    } catch ErrorCode.keyNotFound where derived != nil {
      return first
    }
  }

  private func warnOnce(_ warning: String) {
    if warnings.insert(warning).inserted { notice(warning) }
  }
}
