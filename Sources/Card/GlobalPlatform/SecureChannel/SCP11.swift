import Cryptography
import ISO7816
import Support

/// What opening SCP11a or SCP11b takes (GlobalPlatform Amendment F).
package struct SCP11 {
  /// The host's static key and its DER certificates, its own last. With them the variant is a, else b.
  package typealias HostIdentity = (key: PrivateKey, certificates: [Bytes])

  /// The key identifiers that Amendment F gives the host's CA and the card's two keys.
  package static let authorityKeyID: UInt8 = 0x10
  package static func cardKeyID(authenticatesHost: Bool) -> UInt8 { authenticatesHost ? 0x11 : 0x13 }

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
    // Usage 3C is MACs and encryption both ways; the session keys are AES, as strong as the curve.
    let size = cardKey.bits <= 256 ? 16 : cardKey.bits <= 384 ? 24 : 32
    let (usage, type): (UInt8, UInt8) = (0x3C, 0x88)
    let template = [
      TLV(0x90, [0x11, host == nil ? 0x00 : 0x01]), TLV(0x95, [usage]), TLV(0x80, [type]),
      TLV(0x81, [UInt8(size)]),
    ]
    let request =
      try TLV(0xA6, template.flatMap(\.bytes)).bytes + TLV(0x5F49, ephemeral.publicKey.point()).bytes
    let command = try CommandAPDU(
      cla: 0x80, ins: host == nil ? 0x88 : 0x82, p1: keyVersion,
      p2: Self.cardKeyID(authenticatesHost: host != nil),
      data: request, expectedLength: 256)
    let answer = try send(command).accepted("\(name) with key version \(keyVersion.hex)")
    guard let point = TLV.find(0x5F49, in: answer), let theirs = try? PublicKey(point: point),
      theirs.curve == cardKey.curve,
      let receipt = TLV.find(0x86, in: answer)
    else {
      throw SeshellError(.invalidResponse, "The card's answer to \(name) lacks a valid key or a receipt.")
    }

    let first = try ephemeral.sharedSecret(with: theirs)
    let second = try (host?.key ?? ephemeral).sharedSecret(with: cardKey)
    let shared = first.withBytes { left in second.withBytes { Secret(wiping: left + $0) } }
    let keys = try shared.x963(sharedInfo: [usage, type, UInt8(size)], count: 5 * size).withBytes { stream in
      try (0..<5).map { try SymmetricKey(.aes, Secret(stream.dropFirst($0 * size).prefix(size))) }
    }
    guard try constantTimeEqual(keys[0].cmac(request + TLV(0x5F49, point).bytes), receipt) else {
      throw SeshellError(
        .wrongKey,
        "The card's \(name) receipt is wrong: it does not hold the trusted key, or the host's key is not the one in its certificate."
      )
    }
    return SCP03(sessionKeys: Array(keys[1...]), macSize: 8, receipt: receipt, options: options)
  }

  /// PERFORM SECURITY OPERATION: P1's top bit announces more blocks, and P2's more certificates.
  private func present(_ certificates: [Bytes], send: (CommandAPDU) throws -> ResponseAPDU) throws {
    for (number, certificate) in certificates.enumerated() {
      let blocks = certificate.chunks(of: 255)
      for (index, block) in blocks.enumerated() {
        let command = try CommandAPDU(
          cla: 0x80, ins: 0x2A, p1: keyVersion | (index < blocks.count - 1 ? 0x80 : 0),
          p2: Self.authorityKeyID | (number < certificates.count - 1 ? 0x80 : 0), data: block,
          expectedLength: 256)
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
    let command = try CommandAPDU(
      cla: 0x80, ins: 0xCA, p1: 0xBF, p2: 0x21, data: keyReference(keyID, version), expectedLength: 256)
    var objects = try TLV.parse(
      transmit(command).accepted("to give the certificates of key \(keyID.hex), version \(version.hex),"))
    if let store = objects.first, store.tag == 0xBF21 { objects = try TLV.parse(store.value) }
    guard let certificates = try? objects.map({ try Certificate(encoded: $0.bytes) }), !certificates.isEmpty
    else {
      throw SeshellError(
        .featureUnavailable,
        "The card has no X.509 certificates for that key. Give its public key itself to --trust.")
    }
    return certificates
  }

  /// Stores the certificates of one of the selected domain's SCP11 keys, that key's own last.
  package func storeCertificates(_ certificates: [Bytes], keyID: UInt8, version: UInt8) throws {
    try storeData(
      keyReference(keyID, version) + TLV(0xBF21, certificates.flatMap { $0 }).bytes, format: .tlv,
      name: "the certificates")
  }

  /// Tells the selected domain which CA the key 10 of this version belongs to, by its subject key identifier.
  package func storeAuthorityIdentifier(_ identifier: Bytes, version: UInt8) throws {
    let fields = TLV(0x42, identifier).bytes + TLV(0x83, [SCP11.authorityKeyID, version]).bytes
    try storeData(TLV(0xA6, fields).bytes, format: .tlv, name: "the CA's identifier")
  }

  private func keyReference(_ keyID: UInt8, _ version: UInt8) -> Bytes {
    TLV(0xA6, TLV(0x83, [keyID, version]).bytes).bytes
  }
}
