import Support

/// What tells one card from another. It never uses the ATR, the UID or fields that personalization changes.
package struct CardIdentity: Sendable {
  /// CPLC's chip fields in hex; else `CIN-` and the issuer's and card's numbers; else `KDD-` and the
  /// key diversification data. Stored identifiers depend on this form.
  package let text: String
  package let cplc: CPLC?
  /// True when all of these are blank, so that other cards have the same identity.
  package var isAnonymous = false
  /// True when the card gave it only in answer to INITIALIZE UPDATE, which some cards count as an attempt.
  package var tookHandshake = false
}

extension CardIdentity {
  /// An identity that was found by other means.
  package init(assuming text: String) { self.init(text: text, cplc: nil) }
}

extension SecurityDomain {
  /// Reads the card's identity. Call it before a secure channel is opened.
  package func identity() throws -> CardIdentity {
    func isBlank(_ bytes: Bytes) -> Bool {
      bytes.allSatisfy { $0 == 0x00 } || bytes.allSatisfy { $0 == 0xFF }
    }
    // Data that comes with a warning is shown, but stored identifiers do not rest on it.
    func certain(_ tag: UInt16) throws -> Bytes? {
      let object = try read(tag)
      return object.status.isSuccess ? object.data : nil
    }
    let production = try read(DataTag.cplc)
    let cplc = production.status.isCompleted ? CPLC(production.data) : nil
    if let cplc, production.status.isSuccess, !isBlank(cplc.serial) {
      return CardIdentity(text: cplc.chipIdentity.hex, cplc: cplc)
    }
    if let number = try certain(DataTag.cardNumber), !isBlank(number) {
      let issuer = try certain(DataTag.issuerNumber) ?? []
      return CardIdentity(text: "CIN-\(issuer.hex)-\(number.hex)", cplc: cplc)
    }
    let given = try certain(DataTag.diversificationData)
    let diversificationData =
      try given
      ?? Handshake(keyVersion: 0, randomness: channel.randomness, send: channel.send)
      .diversificationData
    return CardIdentity(
      text: "KDD-\(diversificationData.hex)", cplc: cplc, isAnonymous: isBlank(diversificationData),
      tookHandshake: given == nil)
  }
}
