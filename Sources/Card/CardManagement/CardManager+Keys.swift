import Cryptography
import GlobalPlatform
import Support

/// Changing a domain's keys.
extension CardManager {
  /// Asks before `putKeys`. It is a step of its own, so that nothing is stored for keys that are declined.
  /// - Parameter name: What the question calls the new set.
  package func confirmKeyChange(to name: String, adding: Bool, algorithm: SymmetricKey.Algorithm?) throws {
    if let secure = access.channel.secureChannel, let algorithm, algorithm != secure.algorithm {
      // A factory set goes even when another is only added.
      if !adding || KeyVersion.isFactory(secure.keyVersion) {
        try requireIdentity(
          because:
            "The \(secure.protocolName) keys would go. If the card cannot use the new kind, nobody can manage it again."
        )
      }
    }
    let identity = card.identity.text
    try consent.requireConsent(
      to: adding
        ? "add the key set \(name) to card \(identity)" : "replace the keys of card \(identity) with \(name)")
  }

  /// Puts one key that is not part of a key set, and notes that the card depends on `label`.
  /// - Parameter certificate: The key's, if it has one. The card needs its identifier for an SCP11 authority.
  package func putKey(
    _ key: ManagementKey, label: String, certificate: Certificate?, id: UInt8, at placement: KeyPlacement
  ) throws {
    guard access.channel.secureChannel?.keyVersion != KeyVersion.factory || access.options.isForced else {
      throw SeshellError(
        .conditionsNotSatisfied,
        "Some cards drop their factory keys when any key is added. Run `gp put-keys` first, or add --force.")
    }
    if placement.replaced != nil {
      try consent.requireConsent(to: "replace key \(id.hex), version \(placement.version.hex)")
    }
    try access.noteUse(of: label, version: placement.version, on: card)
    try domain.putKey(key, id: id, at: placement)
    guard id == SCP11.authorityKeyID, let identifier = certificate?.subjectKeyIdentifier else { return }
    try access.channel.storeAuthorityIdentifier(identifier, version: placement.version)
  }

  /// Deletes one key of a version, or with no `id` all of them, and returns what it was in words.
  package func deleteKeys(version: UInt8, id: UInt8?) throws -> String {
    let what = (id.map { "key \($0.hex) of " } ?? "") + "key version \(version.hex)"
    if version == KeyVersion.dapVerification, mayHaveMandatedDAP {
      try requireIdentity(
        because: "If this domain has Mandated DAP, nothing can be loaded on the card without its key.")
    } else if mayServeOpenChannel(keyID: id), try !access.provesAnotherWayIn(than: version, on: card) {
      try requireIdentity(
        because:
          "No other key set is known to reach \(domain.aid), so without \(what) nobody can manage it again.")
    } else {
      try consent.requireConsent(to: "delete \(what) from the card")
    }
    try access.deleteKeys(version: version, id: id, on: card)
    return what
  }

  private var mayHaveMandatedDAP: Bool {
    guard let own = (try? domain.status(of: .application))?.entry(for: domain.aid) else { return true }
    return own.privileges.contains(.mandatedDAP)
  }

  /// SCP11's keys may share a version with a key set, and neither needs the other's.
  private func mayServeOpenChannel(keyID: UInt8?) -> Bool {
    guard let keyID else { return true }
    let isOfKeySet = keyID <= KeyVersion.lastIDOfKeySet
    let usesKeySet = access.channel.secureChannel?.symmetric != nil
    return isOfKeySet == usesKeySet
  }
}
