import Support

/// Card production life cycle data, as GET DATA 9F7F returns it.
package struct CPLC: Sendable {
  package let bytes: Bytes

  init?(_ bytes: Bytes) {
    guard bytes.count >= 18 else { return nil }
    self.bytes = bytes
  }

  package var fabricator: Bytes { Bytes(bytes[0..<2]) }
  package var icType: Bytes { Bytes(bytes[2..<4]) }
  package var operatingSystem: Bytes { Bytes(bytes[4..<6]) }
  package var operatingSystemRelease: Bytes { Bytes(bytes[8..<10]) }
  package var fabricationDate: Bytes { Bytes(bytes[10..<12]) }
  package var serial: Bytes { Bytes(bytes[12..<16]) }
  package var batch: Bytes { Bytes(bytes[16..<18]) }
}

/// What tells one card from another. It never uses the ATR, the UID or fields that personalization changes.
package struct CardIdentity: Sendable {
  /// CPLC's chip fields in hex; else `CIN-` and the issuer's and card's numbers; else `KDD-` and the
  /// key diversification data. Stored identifiers depend on this form.
  package let text: String
  package let cplc: CPLC?
}

extension SecurityDomain {
  /// Reads the card's identity. Call it before a secure channel is opened.
  package func identity() throws -> CardIdentity {
    func isBlank(_ bytes: Bytes) -> Bool {
      bytes.allSatisfy { $0 == 0x00 } || bytes.allSatisfy { $0 == 0xFF }
    }
    let cplc = try data(0x9F7F).flatMap(CPLC.init)
    if let cplc, !isBlank(cplc.serial) {
      let fields = [cplc.fabricator, cplc.icType, cplc.fabricationDate, cplc.serial, cplc.batch]
      return CardIdentity(text: fields.joined().hex, cplc: cplc)
    }
    if let number = try data(0x45), !isBlank(number) {
      return CardIdentity(text: "CIN-\(try data(0x42)?.hex ?? "")-\(number.hex)", cplc: cplc)
    }
    let diversificationData =
      try data(0xCF)
      ?? SecureChannel.initializeUpdate(over: channel.link, keyVersion: 0, randomness: channel.randomness)
      .diversificationData
    return CardIdentity(text: "KDD-\(diversificationData.hex)", cplc: cplc)
  }
}
