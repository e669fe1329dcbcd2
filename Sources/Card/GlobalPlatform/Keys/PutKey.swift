import Cryptography
import ISO7816
import Support

/// Where PUT KEY puts its keys.
package struct KeyPlacement: Equatable, Sendable {
  package let version: UInt8
  /// The version that they take the place of; `nil` adds them.
  package let replaced: UInt8?

  package init(version: UInt8, replacing replaced: UInt8?) {
    self.version = version
    // A factory set cannot be named in P1: it goes when the first real set is added.
    self.replaced = replaced.flatMap { $0 > 0x7F ? nil : $0 }
  }
}

/// PUT KEY and DELETE [key] (GlobalPlatform 2.3.1, 11.8 and 11.2). They need a secure channel.
extension SecurityDomain {
  /// Puts a secure channel's ENC, MAC and DEK, which are this card's own.
  /// - Parameter willSend: Called once everything is ready, just before the command goes out.
  package func putKeySet(_ keys: [SymmetricKey], at placement: KeyPlacement, willSend: () throws -> Void = {})
    throws
  {
    let fields = try keys.flatMap(field)
    try willSend()
    try put(fields, id: 0x81, at: placement, checkValues: keys.flatMap { try $0.checkValue() })
  }

  /// Puts one key. Of a public key, and only of that, no part is secret.
  package func putKey(_ key: ManagementKey, id: UInt8, at placement: KeyPlacement) throws {
    switch key {
    case .symmetric(let key): try put(field(key), id: id, at: placement, checkValues: key.checkValue())
    case .publicKey(let key) where key.isRSA:
      let (modulus, exponent) = try key.rsaComponents()
      try put([0xA1] + modulus.lengthPrefixed + [0xA0] + exponent.lengthPrefixed + [0], id: id, at: placement)
    case .publicKey(let key):
      try put([0xB0] + key.point().lengthPrefixed + curveReference(key) + [0], id: id, at: placement)
    case .privateKey(let key):
      let curve = try curveReference(key.publicKey)
      let secure = try secureChannel()
      let block = try key.scalar().withBytes { scalar in
        let filler = Bytes(repeating: 0, count: -scalar.count & (secure.algorithm.blockSize - 1))
        let encrypted = try Secret(wiping: scalar + filler).withBytes(secure.encrypt)
        return (filler.isEmpty ? [] : TLV.encodedLength(scalar.count)) + encrypted
      }
      try put([0xB1] + block.lengthPrefixed + curve + [0], id: id, at: placement)
    }
  }

  /// Deletes one key of a version, or with no `id` all of them.
  package func deleteKeys(version: UInt8, id: UInt8?) throws {
    let data = (id.map { TLV(0xD0, [$0]).bytes } ?? []) + TLV(0xD2, [version]).bytes
    try channel.transmitChained(ins: 0xE4, p1: 0, p2: 0, data: data).written(
      "to delete key version \(version.hex)")
  }

  private func secureChannel() throws -> SecureChannel {
    guard let secure = channel.secureChannel else {
      throw SeshellError(.invalidSessionState, "PUT KEY needs a secure channel.")
    }
    return secure
  }

  /// An AES key's block starts with its clear length (11.8.2.3.2), also when a DES key wraps it.
  private func field(_ key: SymmetricKey) throws -> Bytes {
    let encrypted = try secureChannel().encrypt(key)
    let isAES = key.algorithm == .aes
    let block =
      (isAES || encrypted.count != key.material.count ? [UInt8(key.material.count)] : []) + encrypted
    return try [isAES ? 0x88 : 0x80] + block.lengthPrefixed + key.checkValue().lengthPrefixed
  }

  /// Table B-2 numbers the NIST curves from 00.
  private func curveReference(_ key: PublicKey) throws -> Bytes {
    guard let index = key.curve.flatMap([Curve.p256, .p384, .p521].firstIndex) else {
      throw SeshellError(
        .invalidInput,
        "A card takes RSA public keys, and EC keys on P-256, P-384 or P-521; this is \(key.algorithm).")
    }
    return [0xF0, 0x01, UInt8(index)]
  }

  private func put(_ fields: Bytes, id: UInt8, at placement: KeyPlacement, checkValues: Bytes? = nil) throws {
    let response = try channel.transmitChained(
      ins: 0xD8, p1: placement.replaced ?? 0, p2: id, data: [placement.version] + fields)
    try response.written("PUT KEY") {
      "It keeps its old keys. Check the DEK, that an added version is free, and that a replacement has the old keys' type and length. A domain with no keys yet needs --add."
    }
    guard let checkValues, !response.data.isEmpty, response.data != [placement.version] + checkValues else {
      return
    }
    throw SeshellError(
      .invalidResponse,
      "The card took the keys but confirmed \(response.data.hex), not \(placement.version.hex)\(checkValues.hex). "
        + "Keep the old and the new keys, and run `gp list` to see which it holds."
    ).withUnknownOutcome
  }
}
