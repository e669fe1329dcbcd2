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
    if let replaced, !KeyVersion.isFactory(replaced) {
      self.replaced = replaced
    } else {
      self.replaced = nil
    }
  }
}

/// PUT KEY and DELETE [key] (GlobalPlatform 2.3.1, 11.8 and 11.2). They need a secure channel.
extension SecurityDomain {
  /// PUT KEY's P2 for several keys, from the identifier 01.
  private static let wholeKeySet: UInt8 = 0x81
  private static let noCheckValue: Bytes = [0]
  private static let keyIDTag: UInt32 = 0xD0
  private static let keyVersionTag: UInt32 = 0xD2

  /// Puts a secure channel's ENC, MAC and DEK, which are this card's own.
  /// - Parameter willSend: Called once everything is ready, just before the command goes out.
  package func putKeySet(_ keys: [SymmetricKey], at placement: KeyPlacement, willSend: () throws -> Void = {})
    throws
  {
    let fields = try keys.flatMap(field)
    try willSend()
    try put(fields, id: Self.wholeKeySet, at: placement, checkValues: keys.flatMap { try $0.checkValue() })
  }

  /// Puts one key. Of a public key, and only of that, no part is secret.
  package func putKey(_ key: ManagementKey, id: UInt8, at placement: KeyPlacement) throws {
    switch key {
    case .symmetric(let key): try put(field(key), id: id, at: placement, checkValues: key.checkValue())
    case .publicKey(let key) where key.isRSA:
      let (modulus, exponent) = try key.rsaComponents()
      let fields =
        component(KeyType.rsaPublicModulus, modulus) + component(KeyType.rsaPublicExponent, exponent)
      try put(fields + Self.noCheckValue, id: id, at: placement)
    case .publicKey(let key):
      let fields = try component(KeyType.ecPublicKey, key.point()) + curveReference(key)
      try put(fields + Self.noCheckValue, id: id, at: placement)
    case .privateKey(let key):
      let curve = try curveReference(key.publicKey)
      let secure = try secureChannel()
      let block = try key.scalar().withBytes { scalar in
        let blockSize = secure.algorithm.blockSize
        let filler = Bytes(repeating: 0, count: (blockSize - scalar.count % blockSize) % blockSize)
        let encrypted = try Secret(wiping: scalar + filler).withBytes(secure.encrypt)
        return filler.isEmpty ? encrypted : TLV.encodedLength(scalar.count) + encrypted
      }
      try put(component(KeyType.ecPrivateKey, block) + curve + Self.noCheckValue, id: id, at: placement)
    }
  }

  /// Deletes one key of a version, or with no `id` all of them.
  package func deleteKeys(version: UInt8, id: UInt8?) throws {
    var data = Bytes()
    if let id { data += TLV(Self.keyIDTag, [id]).bytes }
    data += TLV(Self.keyVersionTag, [version]).bytes
    let response = try channel.transmitChained(ins: InstructionCode.delete, p1: 0, p2: 0, data: data)
    try response.written("to delete key version \(version.hex)")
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
    let needsLength = isAES || encrypted.count != key.material.count
    let block = needsLength ? [UInt8(key.material.count)] + encrypted : encrypted
    return try component(isAES ? KeyType.aes : KeyType.des, block) + key.checkValue().lengthPrefixed
  }

  private func component(_ type: UInt8, _ value: Bytes) -> Bytes { [type] + value.lengthPrefixed }

  /// Table B-2 numbers the NIST curves from 00.
  private func curveReference(_ key: PublicKey) throws -> Bytes {
    guard let index = key.curve.flatMap([Curve.p256, .p384, .p521].firstIndex) else {
      throw SeshellError(
        .invalidInput,
        "A card takes RSA public keys, and EC keys on P-256, P-384 or P-521; this is \(key.algorithm).")
    }
    return component(KeyType.curveReference, [UInt8(index)])
  }

  private func put(_ fields: Bytes, id: UInt8, at placement: KeyPlacement, checkValues: Bytes? = nil) throws {
    let response = try channel.transmitChained(
      ins: InstructionCode.putKey, p1: placement.replaced ?? 0, p2: id, data: [placement.version] + fields)
    try response.written("PUT KEY") { refusal in
      refusal.adding(
        "It keeps its old keys. Check the DEK, that an added version is free, "
          + "and that a replacement has the old keys' type and length."
      ).advising(GlobalPlatformRemedy.addFirstKeys)
    }
    guard let checkValues, !response.data.isEmpty, response.data != [placement.version] + checkValues else {
      return
    }
    throw SeshellError(
      .invalidResponse,
      "The card took the keys but confirmed \(response.data.hex), not \(placement.version.hex)\(checkValues.hex)."
    ).advising(GlobalPlatformRemedy.findOutWhichKeys).withUnknownOutcome
  }
}
