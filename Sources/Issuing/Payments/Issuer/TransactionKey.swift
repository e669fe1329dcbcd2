import Cryptography
import Support

/// The session key of one transaction, and what the card and its issuer each compute with it.
struct TransactionKey {
  let key: SymmetricKey

  /// The application cryptogram (EMV 4.3 Book 2, 8.1.2).
  func cryptogram(over data: Bytes) throws(SeshellError) -> Bytes {
    try key.retailMAC(data.padded(toBlocksOf: 8))
  }

  /// The issuer's answer by ARPC method 2 (Book 2, 8.2.2). `update` is the card status update.
  func response(to cryptogram: Bytes, update: Bytes) throws(SeshellError) -> Bytes {
    Bytes(try self.cryptogram(over: cryptogram + update).prefix(4))
  }
}
