import GlobalPlatform
import ISO7816
import Keystore
import Support
import Trace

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
  package var options = AccessOptions() { didSet { channel.options = options.channel } }
  package var directory: any CredentialDirectory
  package let registry: Registry
  package let ring: KeyRing
  package let notice: (String) -> Void
  package private(set) var lastCard: String?
  private let recording: (any Recording)?
  private let isInReader: Bool
  private var recordedCards: Set<String> = []
  private var warnings: Set<String> = []

  /// - Parameters:
  ///   - recording: The recording that is being made or replayed.
  ///   - isInReader: Whether other programs, such as a token's module, reach the card through pcscd too.
  package init(
    channel: CardChannel, registry: Registry, keystore: Keystore, directory: any CredentialDirectory,
    recording: (any Recording)?, isInReader: Bool, notice: @escaping (String) -> Void
  ) {
    self.channel = channel
    self.registry = registry
    ring = KeyRing(keystore: keystore)
    self.directory = directory
    self.recording = recording
    self.isInReader = isInReader && recording?.isReplaying != true
    self.notice = notice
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
  package func retryTokensIfIdle() {
    if isInReader, !channel.link.isHeld { ring.keystore.forgetTokenFailures() }
  }

  package func identify() throws -> IdentifiedCard {
    let domain = try SecurityDomain(on: channel, aid: options.domain)
    let identity = try options.assumedIdentity.map(CardIdentity.init) ?? domain.identity()
    lastCard = identity.text
    if let recording, recordedCards.insert(identity.text).inserted {
      try registry.share(card: identity.text, through: recording)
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

  package func warnOnce(_ warning: String) {
    if warnings.insert(warning).inserted { notice(warning) }
  }
}
