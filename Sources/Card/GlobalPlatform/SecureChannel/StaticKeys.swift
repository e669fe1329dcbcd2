import Cryptography
import Support

/// One card's own three keys, from which a session's keys are derived.
struct StaticKeys {
  let enc: SymmetricKey
  let mac: SymmetricKey
  let dek: SymmetricKey

  /// Diversifies a master set for the card that gave the handshake.
  init(_ set: KeySet, for handshake: Handshake) throws {
    let keys = try set.diversified(with: handshake.diversificationData).keys(handshake.algorithm)
    enc = keys[0]
    mac = keys[1]
    dek = keys[2]
  }
}
