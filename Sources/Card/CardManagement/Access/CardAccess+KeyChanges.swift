import Cryptography
import GlobalPlatform
import ISO7816
import Support

/// Changes to a domain's key sets, inside a secure channel to it. The registry always holds every set that
/// the card may have, so a lost answer cannot lose the card.
extension CardAccess {
  /// Gives the domain the key set `name`, and returns its version.
  ///
  /// - Parameters:
  ///   - version: By default the replaced set's, or else the lowest free one.
  ///   - adding: Keeps the set in use beside the new one.
  ///   - algorithm: By default the secure channel's, whatever the card's key template claims.
  func putKeys(
    _ name: String, on card: IdentifiedCard, version: UInt8? = nil, adding: Bool = false,
    algorithm: SymmetricKey.Algorithm? = nil
  ) throws -> UInt8 {
    guard let secure = channel.secureChannel else {
      throw SeshellError(.invalidSessionState, "PUT KEY needs a secure channel.")
    }
    let domain = card.domain
    let set = try ring.keySet(name)
    let algorithm = algorithm ?? secure.algorithm
    guard algorithm == .aes || set.keySize == 16 else {
      throw SeshellError(
        .invalidInput,
        "\(secure.protocolName) takes 16-byte keys, and \(name) has \(set.keySize). Choose another set.")
    }
    let onCard = try domain.data(DataTag.keyInformation).map {
      Set(KeyInformation.all(in: $0).map(\.version))
    }
    // A new supplementary domain answers with its parent's keys, and has none of its own to replace.
    let isBorrowed = onCard?.contains(secure.keyVersion) == false
    let replaces =
      !adding && !isBorrowed && secure.symmetric != nil && !KeyVersion.isFactory(secure.keyVersion)
    let free = KeyVersion.ofKeySets.first {
      onCard?.contains($0) != true && (isBorrowed || $0 != secure.keyVersion)
    }
    let replaced = replaces ? secure.keyVersion : nil
    let usualVersion = replaced ?? free ?? KeyVersion.ofKeySets.lowerBound
    let placement = KeyPlacement(version: version ?? usualVersion, replacing: replaced)

    let data =
      try secure.symmetric?.handshake.diversificationData ?? domain.data(DataTag.diversificationData) ?? []
    let keys = try set.diversified(with: data)
    if let (handshake, old) = secure.symmetric, placement.version == secure.keyVersion,
      try handshake.fits(keys),
      try keys != old.keys.diversified(with: data)
    {
      throw SeshellError(
        .invalidInput,
        "\(name) shares a key with the present set, so after a lost answer the two could not be told apart. Give it a --new-version."
      )
    }
    let loses = secure.symmetric != nil && (replaces || isBorrowed || KeyVersion.isFactory(secure.keyVersion))
    let pending = KnownKeys(
      name: name, version: placement.version, isPending: true, replaces: loses ? secure.keyVersion : nil)
    var before = try registry.keys(card: card.identity.text, domain: domain.aid)
    if let used = secure.symmetric.map({ KnownKeys(name: $0.keys.name, version: secure.keyVersion) }),
      !before.contains(used)
    {
      before.append(used)
    }
    do {
      try domain.putKeySet(keys.keys(algorithm), at: placement) {
        try registry.remember([pending] + before, card: card.identity.text, domain: domain.aid)
      }
    } catch let error as SeshellError where error.isOutcomeUnknown {
      throw error.adding("Both key sets are on record, and the next command finds out which the card holds.")
    }
    try confirm(name, version: placement.version, of: domain.aid, on: card)
    return placement.version
  }

  /// Whether the domain stays reachable without this key version. If the open channel uses it, that takes
  /// authenticating with another, since records can be stale; the channel is open afterwards either way.
  func provesAnotherWayIn(than version: UInt8, on card: IdentifiedCard) throws -> Bool {
    guard channel.secureChannel?.keyVersion == version else { return true }
    let onCard = KeyInformation.all(in: try card.domain.data(DataTag.keyInformation) ?? [])
    let others = try registry.keys(card: card.identity.text, domain: card.domain.aid).filter { set in
      set.version != version
        && (1...3).allSatisfy { id in onCard.contains { $0.version == set.version && $0.id == id } }
    }
    guard let other = (try? ring.candidates(others))?.first, let otherVersion = other.version else {
      return false
    }
    _ = try SecurityDomain(on: channel, aid: card.domain.aid)
    channel.options.keyVersion = otherVersion
    let outcome = Result { try channel.openSecureChannel([other]) }
    channel.options.keyVersion = options.channel.keyVersion
    guard case .failure(let error) = outcome else { return true }
    if SeshellError(error).isCardLost { throw error }
    try authenticateAgain(to: card)
    return false
  }

  func deleteKeys(version: UInt8, id: UInt8?, on card: IdentifiedCard) throws {
    try card.domain.deleteKeys(version: version, id: id)
    guard !card.identity.isAnonymous else { return }
    if id == nil {
      try registry.forgetUses(by: "\(card.domain.aid)/\(version.hex)", card: card.identity.text)
    }
    let known = try registry.keys(card: card.identity.text, domain: card.domain.aid)
    // A key set without one of its three keys opens nothing.
    if let id, id > KeyVersion.lastIDOfKeySet { return }
    guard known.contains(where: { $0.version == version }) else { return }
    try registry.remember(
      known.filter { $0.version != version }, card: card.identity.text, domain: card.domain.aid)
  }

  /// Notes that a key version of the domain, other than a key set, depends on the stored key `label`.
  func noteUse(of label: String, version: UInt8, on card: IdentifiedCard) throws {
    try registry.noteUse(of: label, card: card.identity.text, by: "\(card.domain.aid)/\(version.hex)")
  }

  /// Forgets the keys of a domain, or of an application, that has been deleted.
  func forgetDomain(_ aid: AID, on card: IdentifiedCard) throws {
    guard !card.identity.isAnonymous else { return }
    try registry.forgetUses(by: "\(aid)/", card: card.identity.text)
    if try !registry.keys(card: card.identity.text, domain: aid).isEmpty {
      try registry.remember([], card: card.identity.text, domain: aid)
    }
  }

  /// Carries the remembered keys over if the card's identity has changed, as storing an IIN or CIN can make it.
  func followIdentity(of card: IdentifiedCard) throws {
    guard card.identity.text.contains("-") else { return }
    let old = card.identity.text
    let new = try identify().identity.text
    guard old != new else { return }
    try registry.copyKeys(from: old, to: new)
    notice(
      "The card is now known as \(new). Its keys are still remembered; its credentials have new identifiers.")
  }

  /// Records that the domain holds `name` as `version`, and drops what that rules out.
  func confirm(_ name: String, version: UInt8, of domain: AID, on card: IdentifiedCard) throws {
    let known = try registry.keys(card: card.identity.text, domain: domain)
    if known.isEmpty, name == KeyRing.testName { return }
    let confirmed = KnownKeys(name: name, version: version)
    let arrived = known.first { $0.name == name && $0.version == version }
    let others = known.filter { other in
      guard other != arrived else { return false }
      // Cards with no identity share their records, so nothing is ruled out for them.
      return card.identity.isAnonymous
        || (other.version != version && other.version != arrived?.replaces && other.replaces != version)
    }
    guard [confirmed] + others != known else { return }
    try registry.remember([confirmed] + others, card: card.identity.text, domain: domain)
  }
}
