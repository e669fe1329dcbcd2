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
        .invalidInput, "SCP11 needs --trust: the label of the card's public key, or of its CA's certificate.")
    }
    let version = max(options.channel.keyVersion, 1)
    let host = variant == .a ? try hostIdentity() : nil
    let cardKey = try cardKey(trusting: keystore.record(trusted)) {
      try channel.certificates(keyID: SCP11.cardKeyID(authenticatesHost: host != nil), version: version)
    }
    return try SCP11(cardKey: cardKey, host: host, keyVersion: version)
  }

  private func hostIdentity() throws -> SCP11.HostIdentity {
    let labels = options.keys?.split(separator: ",").map(String.init) ?? []
    guard let own = labels.first, case .privateKey(let key) = try keystore.key(own) else {
      throw SeshellError(
        .invalidInput, "SCP11a needs --keys: the label of the host's EC key, which has a certificate.")
    }
    return (key, try labels.reversed().map { try keystore.certificate($0).der() })
  }

  /// A trusted entry with no certificate is the card's key itself. Else the card's chain must start from it.
  private func cardKey(trusting anchor: KeyRecord, chain: () throws -> [Certificate]) throws -> PublicKey {
    guard !anchor.publicKey.isEmpty else {
      throw SeshellError(
        .invalidInput, "--trust takes a public key or a certificate, and \(anchor.label) is a secret key.")
    }
    guard !anchor.certificate.isEmpty else { return try PublicKey(der: anchor.publicKey) }
    var issuer = try Certificate(encoded: anchor.certificate)
    let certificates = try chain()
    if try certificates.last?.publicKey() == issuer.publicKey() { return try issuer.publicKey() }
    for certificate in certificates {
      if let objection = try certificate.objection(trusting: issuer, at: now) {
        throw SeshellError(
          .wrongKey, "\(anchor.label) does not vouch for the card's certificate: \(objection). Check --trust."
        )
      }
      issuer = certificate
    }
    return try issuer.publicKey()
  }
}
