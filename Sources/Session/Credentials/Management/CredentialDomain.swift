import CardManagement
import Cryptography
import GlobalPlatform
import ISO7816
import Keystore
import Support

/// A credential's own security domain, whose keys derive from the bundle's master key set.
///
/// Nothing about them is stored, so every step can simply be repeated after an interruption.
struct CredentialDomain {
  /// The size of a card's own diversification data.
  private static let contextSize = 10

  let aid: AID
  let masterLabel: String
  let access: CardAccess

  /// The domain's keys, or `nil` if the master set is not in this keystore.
  func keys(on card: IdentifiedCard) throws -> CandidateKeys? {
    do {
      // KDF3 over the card and the domain, since domains on one card may share their diversification data.
      let digest = try Digest.sha256.hash(Bytes("seshell domain \(card.identity.text) \(aid)".utf8))
      let master = try access.ring.keystore.keySet(masterLabel).diversifying(.kdf3)
      let keys = try master.diversified(with: Bytes(digest.prefix(Self.contextSize)))
      return CandidateKeys(name: "those derived from \(masterLabel)", keys: keys)
    } catch ErrorCode.keyNotFound {
      return nil
    }
  }

  /// Gives the domain its keys and moves the instances into it, unless that has been done.
  /// A card moves applications only into a domain that has keys, which is why provisioning cannot.
  func takeOver(_ instances: [AID]) throws {
    let card = try access.identify()
    defer { access.channel.dropSecureChannel() }
    let issuer = CardManager(card: card, access: access, consent: ImplicitConsent())
    let own = issuer.managing(try SecurityDomain(on: access.channel, aid: aid))
    let derived = try keys(on: card)
    let secure = try access.openSecureChannel(keysOf: card, preferring: derived)
    let hadKeys = derived != nil && secure.symmetric?.keys.name == derived?.name
    if !hadKeys {
      let set = try (derived ?? generateMaster(for: card)).keys
      try own.putDerivedKeys(set, algorithm: secure.algorithm)
    }

    var entries = try applications(of: card)
    if entries.contains(where: { $0.aid == aid && $0.isMerelySelectable }) {
      _ = try SecurityDomain(on: access.channel, aid: aid)
      _ = try access.openSecureChannel(keysOf: card, preferring: keys(on: card))
      try own.setDomainPersonalized()
      entries = try applications(of: card)
    }
    for entry in entries where instances.contains(entry.aid) && entry.domain != aid {
      do {
        try issuer.perform(.extradite(entry.aid, from: card.domain.aid, to: aid))
      } catch let error as SeshellError where error.isRefusalByCard && entry.domain == nil && hadKeys {
        // A legacy registry does not show an application's domain, and refuses to move one that is there.
      }
    }
  }

  private func applications(of card: IdentifiedCard) throws -> [RegistryEntry] {
    try access.authenticateAgain(to: card)
    return try card.domain.completeStatus(of: .application).entries
  }

  private func generateMaster(for card: IdentifiedCard) throws -> CandidateKeys {
    let keystore = access.ring.keystore
    // Not the channel's randomness, which a recording keeps.
    let added = Result {
      try keystore.add(
        StoredKey(generating: .scp, bits: 128, randomness: .system), label: masterLabel)
    }
    // Another process may have been first, and then its key is the one to use.
    guard let keys = try keys(on: card) else {
      _ = try added.get()
      throw SeshellError(
        .keyNotFound, "The master key set \(masterLabel) vanished from the keystore. Try again.")
    }
    if case .success = added {
      access.notice(
        "Generated the master key set \(masterLabel). Back up \(keystore.path): cards will depend on it.")
    }
    return keys
  }
}
