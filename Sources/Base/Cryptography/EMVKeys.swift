import Support

/// The key hierarchy of EMV 4.3 Book 2, annex A1, for two-key triple DES.
extension SymmetricKey {
  /// One card's master key from this issuer master key (A1.4): option A up to 16 digits, and B beyond.
  /// `number` and `sequence` are decimal digits. The issuer's key may be in a token.
  package func emvCardKey(number: String, sequence: String) throws(SeshellError) -> SymmetricKey {
    var digits = number + sequence
    if number.count > 16 {
      if !digits.count.isMultiple(of: 2) { digits = "0" + digits }
      let hash = try Digest.sha1.hash(Bytes(hex: digits)).hex
      let letters = hash.filter(\.isLetter).compactMap(\.hexDigitValue).map { String($0 - 10) }
      digits = String((hash.filter(\.isNumber) + letters.joined()).prefix(16))
    }
    let half = try Bytes(hex: (String(repeating: "0", count: 16) + digits).suffix(16))
    return try emvKey(from: half + half.map(~))
  }

  /// The common session key (A1.3.1) of this card key, for the transaction with this counter.
  package func emvSessionKey(counter: UInt16) throws(SeshellError) -> SymmetricKey {
    let left = counter.bigEndianBytes(2) + [0xF0, 0, 0, 0, 0, 0]
    let right = counter.bigEndianBytes(2) + [0x0F, 0, 0, 0, 0, 0]
    return try emvKey(from: left + right)
  }

  private func emvKey(from blocks: Bytes) throws(SeshellError) -> SymmetricKey {
    guard algorithm == .des else {
      throw SeshellError(
        .wrongKey, "EMV keys derive from a 3DES key, and this is \(algorithm.rawValue). Use one of type des.")
    }
    var material = try encrypt(blocks, .ecb)
    // Each byte gets odd parity.
    for index in material.indices where material[index].nonzeroBitCount.isMultiple(of: 2) {
      material[index] ^= 1
    }
    return try SymmetricKey(.des, Secret(wiping: material))
  }
}
