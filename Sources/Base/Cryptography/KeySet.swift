import Support

/// The three static keys of a GlobalPlatform secure channel. The card's protocol decides their algorithm.
package struct KeySet: Equatable, Sendable {
  /// How a card's own keys follow from master keys and its key diversification data.
  package enum Diversification: String, CaseIterable, Sendable {
    case emv, visa2, kdf3

    /// The cipher that runs under the master keys.
    package var algorithm: SymmetricKey.Algorithm { self == .kdf3 ? .aes : .des }

    /// Throws unless the method takes master keys of this many bytes.
    package func validate(keySize: Int) throws(SeshellError) {
      guard self == .kdf3 || keySize == 16 else {
        throw SeshellError(
          .invalidInput,
          "\(self) diversification takes master keys of 16 bytes, not \(keySize). Use kdf3 for longer ones.")
      }
    }
  }

  package let enc: Secret
  package let mac: Secret
  package let dek: Secret
  /// Set when these are master keys.
  package private(set) var diversification: Diversification?

  /// Takes ENC, MAC and DEK, or one key for all three. They have one length: 16, 24 or 32 bytes.
  package init(_ keys: [Secret], diversification: Diversification? = nil) throws(SeshellError) {
    guard keys.count == 1 || keys.count == 3, [16, 24, 32].contains(keys[0].count),
      keys.allSatisfy({ $0.count == keys[0].count })
    else {
      throw SeshellError(
        .invalidInput,
        "A key set is one key, or ENC, MAC and DEK of equal length, each of 16, 24 or 32 bytes. "
          + "Found these lengths: \(keys.prefix(6).map(\.count)).")
    }
    enc = keys[0]
    mac = keys.count == 3 ? keys[1] : enc
    dek = keys.count == 3 ? keys[2] : enc
    self.diversification = diversification
  }

  /// The public test key `404142…4F` that development cards are sold with.
  package static func test() throws(SeshellError) -> KeySet { try KeySet([Secret(0x40...0x4F)]) }

  /// The length of each key in bytes.
  package var keySize: Int { enc.count }

  /// The same keys as masters for another method, or with `nil` as a card's own keys.
  package func diversifying(_ method: Diversification?) -> KeySet {
    var copy = self
    copy.diversification = method
    return copy
  }

  /// ENC, MAC and DEK as keys of one algorithm.
  package func keys(_ algorithm: SymmetricKey.Algorithm) throws(SeshellError) -> [SymmetricKey] {
    try [SymmetricKey(algorithm, enc), SymmetricKey(algorithm, mac), SymmetricKey(algorithm, dek)]
  }
}
