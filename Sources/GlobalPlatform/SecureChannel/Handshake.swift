import Cryptography
import Support

/// INITIALIZE UPDATE and its answer, which says what protocol the card speaks.
package struct Handshake {
  package enum Variant: Equatable {
    case scp02
    /// With the `i` parameter (Amendment D, table 5-1).
    case scp03(options: UInt8)
  }

  package let variant: Variant
  package let diversificationData: Bytes
  package let keyVersion: UInt8
  let hostChallenge: Bytes
  /// For SCP02, the sequence counter and the challenge together.
  let cardChallenge: Bytes
  let cardCryptogram: Bytes

  init(hostChallenge: Bytes, answer: Bytes) throws(SeshellError) {
    var reader = ByteReader(answer, subject: "The answer to INITIALIZE UPDATE", code: .invalidResponse)
    self.hostChallenge = hostChallenge
    diversificationData = try reader.bytes(10)
    keyVersion = try reader.byte()
    var size = 8
    switch try reader.byte() {
    case 0x02: variant = .scp02
    case 0x03:
      let options = try reader.byte()
      variant = .scp03(options: options)
      if options & 0x01 != 0 { size = 16 }
    case let other:
      throw SeshellError(
        .featureUnavailable, "The card speaks SCP\(other.hex); seshell speaks SCP02 and SCP03.")
    }
    cardChallenge = try reader.bytes(size)
    cardCryptogram = try reader.bytes(size)
  }

  package var protocolName: String { variant == .scp02 ? "SCP02" : "SCP03" }
  package var algorithm: SymmetricKey.Algorithm { variant == .scp02 ? .des : .aes }

  /// The most protection that the answer promises. An SCP02 answer does not say whether the card has R-MAC.
  var bestLevel: SecurityLevel {
    guard case .scp03(let options) = variant, options & 0x20 != 0 else {
      return SecurityLevel(rawValue: 0x03)
    }
    return SecurityLevel(rawValue: options & 0x40 != 0 ? 0x33 : 0x13)
  }

  /// Whether `level` is worth sending: a refused EXTERNAL AUTHENTICATE counts as a failed attempt on some cards.
  func permits(_ level: SecurityLevel) -> Bool {
    variant == .scp02
      ? !level.contains(.responseEncryption) : bestLevel.isSuperset(of: level) && level != .responseMAC
  }

  /// The session that `keys` give, or `nil` if the card's cryptogram shows that it holds other keys.
  func session(with keys: KeySet) throws -> (any SecureSession)? {
    guard variant != .scp02 || keys.enc.count == 16 else { return nil }
    let own = try keys.diversified(with: diversificationData).keys(algorithm)
    let session: any SecureSession =
      variant == .scp02
      ? try SCP02(enc: own[0], mac: own[1], dek: own[2], handshake: self)
      : try SCP03(enc: own[0], mac: own[1], dek: own[2], handshake: self)
    return constantTimeEqual(session.cardCryptogram, cardCryptogram) ? session : nil
  }
}
