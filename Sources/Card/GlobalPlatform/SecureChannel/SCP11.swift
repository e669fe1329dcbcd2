import Cryptography
import ISO7816
import Support

/// Amendment F, chapter 6.
private enum SCP11Tag {
  static let authorityIdentifier: UInt32 = 0x42
  static let keyType: UInt32 = 0x80
  static let keyLength: UInt32 = 0x81
  static let keyReference: UInt32 = 0x83
  static let receipt: UInt32 = 0x86
  static let protocolParameters: UInt32 = 0x90
  static let keyUsage: UInt32 = 0x95
  static let controlReference: UInt32 = 0xA6
  static let ephemeralKey: UInt32 = 0x5F49
  static let certificateStore: UInt32 = 0xBF21
}

/// What opening SCP11a or SCP11b takes (GlobalPlatform Amendment F).
package struct SCP11 {
  /// The host's static key and its DER certificates, its own last. With them the variant is a, else b.
  package typealias HostIdentity = (key: PrivateKey, certificates: [Bytes])

  /// The key identifiers that Amendment F gives the host's CA and the card's two keys.
  package static let authorityKeyID: UInt8 = 0x10
  package static func cardKeyID(authenticatesHost: Bool) -> UInt8 { authenticatesHost ? 0x11 : 0x13 }

  private static let protocolIdentifier: UInt8 = 0x11
  /// MACs and encryption, both ways.
  private static let keyUsage: UInt8 = 0x3C
  /// The bit of PERFORM SECURITY OPERATION's P2 that announces another certificate.
  private static let moreCertificates: UInt8 = 0x80

  /// The card's static key, which the caller has reason to trust.
  let cardKey: PublicKey
  let host: HostIdentity?
  let keyVersion: UInt8
  let ephemeral: PrivateKey

  /// Only a test that replays a recording gives `ephemeral`.
  package init(cardKey: PublicKey, host: HostIdentity?, keyVersion: UInt8, ephemeral: PrivateKey? = nil)
    throws
  {
    guard let curve = cardKey.curve else {
      throw SeshellError(
        .invalidInput, "SCP11 needs a card key on P-256, P-384 or P-521, not \(cardKey.algorithm).")
    }
    self.cardKey = cardKey
    self.host = host
    self.keyVersion = keyVersion
    self.ephemeral = try ephemeral ?? PrivateKey(generating: curve)
  }

  var name: String { host == nil ? "SCP11b" : "SCP11a" }

  /// Agrees on session keys and checks the card's receipt. Messaging is then SCP03's, at level 33.
  func start(options: ChannelOptions, send: (CommandAPDU) throws -> ResponseAPDU) throws -> SCP03 {
    try present(host?.certificates ?? [], send: send)
    let size = sessionKeySize
    let authenticatesHost = host != nil
    let template = [
      TLV(SCP11Tag.protocolParameters, [Self.protocolIdentifier, authenticatesHost ? 0x01 : 0x00]),
      TLV(SCP11Tag.keyUsage, [Self.keyUsage]),
      TLV(SCP11Tag.keyType, [KeyType.aes]),
      TLV(SCP11Tag.keyLength, [UInt8(size)]),
    ]
    var request = TLV(SCP11Tag.controlReference, template.flatMap(\.bytes)).bytes
    request += TLV(SCP11Tag.ephemeralKey, try ephemeral.publicKey.point()).bytes
    let command = try CommandAPDU.globalPlatform(
      authenticatesHost ? InstructionCode.externalAuthenticate : InstructionCode.internalAuthenticate,
      p1: keyVersion, p2: Self.cardKeyID(authenticatesHost: authenticatesHost), data: request)
    let answer = try send(command).accepted("\(name) with key version \(keyVersion.hex)")
    guard let point = TLV.find(SCP11Tag.ephemeralKey, in: answer), let theirs = try? PublicKey(point: point),
      theirs.curve == cardKey.curve,
      let receipt = TLV.find(SCP11Tag.receipt, in: answer)
    else {
      throw SeshellError(.invalidResponse, "The card's answer to \(name) lacks a valid key or a receipt.")
    }

    let first = try ephemeral.sharedSecret(with: theirs)
    let second = try (host?.key ?? ephemeral).sharedSecret(with: cardKey)
    let shared = first.withBytes { left in second.withBytes { right in Secret(wiping: left + right) } }
    // The receipt's key comes first, and then the session's four.
    let derived = try shared.x963(sharedInfo: [Self.keyUsage, KeyType.aes, UInt8(size)], count: 5 * size)
    let keys = try derived.withBytes { stream in
      try (0..<5).map { index in try SymmetricKey(.aes, Secret(stream.dropFirst(index * size).prefix(size))) }
    }
    let expectedReceipt = try keys[0].cmac(request + TLV(SCP11Tag.ephemeralKey, point).bytes)
    guard constantTimeEqual(expectedReceipt, receipt) else {
      throw SeshellError(
        .wrongKey,
        "The card's \(name) receipt is wrong: it does not hold the trusted key, "
          + "or the host's key is not the one in its certificate."
      )
    }
    return SCP03(sessionKeys: Array(keys[1...]), macSize: 8, receipt: receipt, options: options)
  }

  /// In bytes: AES as strong as the curve.
  private var sessionKeySize: Int {
    switch cardKey.bits {
    case ...256: 16
    case ...384: 24
    default: 32
    }
  }

  /// Sends the host's certificates by PERFORM SECURITY OPERATION.
  private func present(_ certificates: [Bytes], send: (CommandAPDU) throws -> ResponseAPDU) throws {
    for (number, certificate) in certificates.enumerated() {
      let blocks = certificate.chunks(of: 255)
      for (index, block) in blocks.enumerated() {
        var p1 = keyVersion
        if index < blocks.count - 1 { p1 |= CommandAPDU.moreBlocks }
        var p2 = Self.authorityKeyID
        if number < certificates.count - 1 { p2 |= Self.moreCertificates }
        let command = try CommandAPDU.globalPlatform(
          InstructionCode.performSecurityOperation, p1: p1, p2: p2, data: block)
        let status = try send(command).status
        guard status.isSuccess else {
          throw SeshellError(
            .wrongKey,
            status.refusal(of: "the host's certificate").message
              + " It must come from the CA whose key the card has as 10, version \(keyVersion.hex).",
            statusWord: status.value)
        }
      }
    }
  }
}

extension CardChannel {
  /// The selected domain's certificates for one of its SCP11 keys, that key's own last.
  package func certificates(keyID: UInt8, version: UInt8) throws -> [Certificate] {
    let tag = SCP11Tag.certificateStore.bigEndianBytes(2)
    let command = try CommandAPDU.globalPlatform(
      InstructionCode.getData, p1: tag[0], p2: tag[1], data: keyReference(keyID, version))
    var objects = try TLV.parse(
      transmit(command).accepted("to give the certificates of key \(keyID.hex), version \(version.hex),"))
    if let store = objects.first, store.tag == SCP11Tag.certificateStore {
      objects = try TLV.parse(store.value)
    }
    guard let certificates = try? objects.map({ try Certificate(encoded: $0.bytes) }), !certificates.isEmpty
    else {
      throw SeshellError(.featureUnavailable, "The card has no X.509 certificates for that key.")
        .advising(GlobalPlatformRemedy.trustPublicKey)
    }
    return certificates
  }

  /// Stores the certificates of one of the selected domain's SCP11 keys, that key's own last.
  package func storeCertificates(_ certificates: [Bytes], keyID: UInt8, version: UInt8) throws {
    try storeData(
      keyReference(keyID, version) + TLV(SCP11Tag.certificateStore, certificates.flatMap { $0 }).bytes,
      format: .tlv,
      name: "the certificates")
  }

  /// Tells the selected domain which CA the key 10 of this version belongs to, by its subject key identifier.
  package func storeAuthorityIdentifier(_ identifier: Bytes, version: UInt8) throws {
    let fields =
      TLV(SCP11Tag.authorityIdentifier, identifier).bytes
      + TLV(SCP11Tag.keyReference, [SCP11.authorityKeyID, version]).bytes
    try storeData(TLV(SCP11Tag.controlReference, fields).bytes, format: .tlv, name: "the CA's identifier")
  }

  private func keyReference(_ keyID: UInt8, _ version: UInt8) -> Bytes {
    TLV(SCP11Tag.controlReference, TLV(SCP11Tag.keyReference, [keyID, version]).bytes).bytes
  }
}
