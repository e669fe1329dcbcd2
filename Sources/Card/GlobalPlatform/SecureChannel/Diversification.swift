import Cryptography
import Support

extension KeySet {
  /// One card's own keys, from the ten bytes that start its answer to INITIALIZE UPDATE.
  /// A set that is not a master set is returned as it is.
  package func diversified(with data: Bytes) throws -> KeySet {
    guard let diversification else { return self }
    guard data.count == 10, diversification == .kdf3 || enc.count == 16 else {
      throw SeshellError(
        .invalidInput,
        "\(diversification) diversification takes a 16-byte master key and 10 bytes from the card.")
    }
    // The purposes of ENC, MAC and DEK are numbered from 1.
    let keys = try zip([enc, mac, dek], [1, 2, 3] as Bytes).map { master, purpose in
      if diversification == .kdf3 {
        return try SymmetricKey(.aes, master)
          .deriveInCounterMode(prefix: [], suffix: [0, 0, 0, purpose, 0] + data, count: master.count)
      }
      let serial = diversification == .emv ? Bytes(data[4...]) : Bytes(data[..<2] + data[4..<8])
      let block = serial + [0xF0, purpose] + serial + [0x0F, purpose]
      return Secret(wiping: try SymmetricKey(.des, master).encrypt(block, .ecb))
    }
    return try KeySet(keys)
  }
}
