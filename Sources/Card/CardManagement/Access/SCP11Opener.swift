import Cryptography
import FoundationEssentials
import GlobalPlatform
import Keystore
import Support

/// Gathers what SCP11 needs, from the keystore and the card's certificates.
struct SCP11Opener {
  let keystore: Keystore
  let options: AccessOptions
  let now: Date

  func prepare(_ variant: AccessOptions.SCP11Variant, on channel: CardChannel) throws -> SCP11 {
    guard let trusted = options.trust else {
      throw SeshellError(
        .invalidInput, advising: ManagementRemedy.nameTrustAnchor)
    }
    let version = max(options.channel.keyVersion, 1)
    var host: SCP11.HostIdentity?
    if variant == .a { host = try hostIdentity() }
    let cardKey = try cardKey(trusting: keystore.record(trusted)) {
      try channel.certificates(keyID: SCP11.cardKeyID(authenticatesHost: host != nil), version: version)
    }
    return try SCP11(cardKey: cardKey, host: host, keyVersion: version)
  }

  private func hostIdentity() throws -> SCP11.HostIdentity {
    let labels = options.hostKeyLabels
    guard let own = labels.first, case .privateKey(let key) = try keystore.key(own) else {
      throw SeshellError(
        .invalidInput, advising: ManagementRemedy.nameHostKey)
    }
    let chain = try labels.reversed().map { label in try keystore.certificate(label).der() }
    return (key, chain)
  }

  /// A trusted entry with no certificate is the card's key itself. Else the card's chain must start from it.
  private func cardKey(trusting anchor: KeyRecord, chain: () throws -> [Certificate]) throws -> PublicKey {
    guard !anchor.publicKey.isEmpty else {
      throw SeshellError(
        .invalidInput, advising: ManagementRemedy.trustPublicKey(notSecret: anchor.label))
    }
    guard !anchor.certificate.isEmpty else { return try PublicKey(der: anchor.publicKey) }
    var issuer = try Certificate(encoded: anchor.certificate)
    let certificates = try chain()
    if try certificates.last?.publicKey() == issuer.publicKey() { return try issuer.publicKey() }
    for certificate in certificates {
      if let objection = try certificate.objection(trusting: issuer, at: now) {
        throw SeshellError(
          .wrongKey, "\(anchor.label) does not vouch for the card's certificate: \(objection)."
        ).advising(ManagementRemedy.checkTrustAnchor)
      }
      issuer = certificate
    }
    return try issuer.publicKey()
  }
}
