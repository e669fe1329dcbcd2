import Cryptography
import ISO7816
import JavaCardVM
import Support

/// How far a host has come in showing its certificates.
struct HostCertificates {
  /// The blocks so far of one certificate.
  var blocks = Bytes()
  /// The key of the last intermediate authority.
  var signer: PublicKey?
  /// The host's static key, once the whole chain is verified.
  var hostKey: PublicKey?
}

// Opening SCP11a and SCP11b (GlobalPlatform Amendment F 1.4).
extension DomainServices {
  private static let certificateLimit = 4096

  /// PERFORM SECURITY OPERATION (7.5), with X.509 certificates. A refusal forgets the chain.
  func verifyCertificate(_ command: CommandAPDU) throws {
    let (encoded, signer) = (session.certificates.blocks + command.data, session.certificates.signer)
    session.certificates = HostCertificates()
    guard encoded.count <= Self.certificateLimit else {
      throw Refusal(.wrongData, "The certificate is too long.")
    }
    if command.p1 & 0x80 != 0 {
      session.certificates = HostCertificates(blocks: encoded, signer: signer)
      return
    }
    guard encoded.first == 0x30 else {
      throw Refusal(StatusWord(0x6A87), "The card takes X.509 certificates in DER.")
    }
    guard let certificate = CardCertificate(der: encoded), let key = certificate.publicKey, key.curve != nil
    else {
      throw Refusal(.wrongData, "The certificate is malformed, or its key is on none of the card's curves.")
    }
    guard certificate.isSigned(by: try signer ?? authority(of: certificate, command)) else {
      throw Refusal(StatusWord(0x6600), "The certificate's signature is not that of the authority before it.")
    }
    let isLast = command.p2 & 0x80 == 0
    guard isLast ? certificate.allowsKeyAgreement : certificate.isAuthority else {
      throw Refusal(.wrongData, "The certificate is not for \(isLast ? "key agreement" : "an authority").")
    }
    session.certificates = isLast ? HostCertificates(hostKey: key) : HostCertificates(signer: key)
  }

  /// MUTUAL AUTHENTICATE (7.6) for SCP11a, or INTERNAL AUTHENTICATE for SCP11b.
  func agreeOnKeys(_ command: CommandAPDU) throws -> Bytes {
    let (isMutual, hostKey) = (command.ins == 0x82, session.certificates.hostKey)
    session.endSecureChannel()
    guard command.cla & 0x04 == 0 else { throw Refusal(.classNotSupported) }
    let request = try KeyAgreementRequest(command.data, isMutual: isMutual)
    let (data, identifier): (DomainData, UInt8) = (
      card.registry[domain: try domain.aid], isMutual ? 0x11 : 0x13
    )
    let found = data.keys.first { slot, key in
      slot.identifier == identifier
        && (command.p1 == 0 ? key.authority == request.authority : slot.bytes == [command.p2, command.p1])
    }
    guard let slot = found?.slot, let staticKey = found?.key.privateKey, let curve = staticKey.publicKey.curve
    else {
      throw Refusal(
        .referencedDataNotFound, "The domain has no such private key with identifier \(identifier.hex).")
    }
    guard let peer = isMutual ? hostKey : request.ephemeralKey else {
      throw Refusal(
        .conditionsNotSatisfied, "PERFORM SECURITY OPERATION must show the host's certificate first.")
    }
    guard peer.curve == curve, request.ephemeralKey.curve == curve else {
      throw Refusal(.wrongData, "The host's keys must be on \(curve.rawValue), as the domain's is.")
    }
    var sharedInfo = [request.usage, 0x88, UInt8(request.keyLength)]
    if let host = request.hostIdentifier {
      guard let provider = data.objects[DataTag.issuerNumber], let image = data.objects[DataTag.cardNumber]
      else {
        throw Refusal(.referencedDataNotFound, "The domain lacks data object 42 or 45.")
      }
      sharedInfo += [host, provider, image].flatMap(\.berPrefixed)
    }

    let ephemeral = try PrivateKey(generating: curve)
    let secrets = try [
      ephemeral.sharedSecret(with: request.ephemeralKey), staticKey.sharedSecret(with: peer),
    ]
    let material = try Secret(wiping: secrets.flatMap { $0.withBytes { $0 } })
      .x963(sharedInfo: sharedInfo, count: 5 * request.keyLength)
    // Table 7-16: the receipt key, S-ENC, S-MAC, S-RMAC and S-DEK.
    let keys = try (0..<5).map { index in
      try SymmetricKey(
        .aes, material.withBytes { Secret($0.dropFirst(index * request.keyLength).prefix(request.keyLength)) }
      )
    }
    let point = TLV(0x5F49, try ephemeral.publicKey.point()).bytes
    let receipt = try keys[0].cmac(command.data + point)
    let staticDEK = data[KeySlot(identifier: identifier + 1, version: slot.version)]?.symmetric
    let scheme = SCP03(
      session: ChannelKeys(enc: keys[1], mac: keys[2], dek: staticDEK ?? keys[4]), responseMAC: keys[3],
      chainingValue: receipt, macLength: 8)
    let level = SecurityLevel(rawValue: request.usage == 0x3C ? 0x33 : 0x11)
    session.secureChannel = SecureChannel(scheme, level: level.union(isMutual ? .authenticated : []))
    return point + TLV(0x86, receipt).bytes
  }

  /// The stored CA key for a chain's first certificate, if its allowlist admits that certificate.
  private func authority(of certificate: CardCertificate, _ command: CommandAPDU) throws -> PublicKey {
    let found = card.registry[domain: try domain.aid].keys.first { slot, key in
      key.kind == .ecPublic && (slot.identifier == 0x10 || (0x20...0x2F).contains(slot.identifier))
        && (command.p1 == 0
          ? key.authority == certificate.authorityKeyIdentifier
          : slot.bytes == [command.p2 & 0x7F, command.p1])
    }
    guard let stored = found?.key, let key = stored.publicKey else {
      throw Refusal(.referencedDataNotFound, "The domain has no such CA key.")
    }
    let serials = try stored.allowlist.objects().map { Bytes($0.value.drop { $0 == 0 }) }
    guard serials.isEmpty || serials.contains(Bytes(certificate.serialNumber.drop { $0 == 0 })) else {
      throw Refusal(StatusWord(0x6640), "The certificate is not in the allowlist.")
    }
    return key
  }
}

/// Table 7-15.
private struct KeyAgreementRequest {
  let usage: UInt8
  let keyLength: Int
  let hostIdentifier: Bytes?
  let authority: Bytes?
  let ephemeralKey: PublicKey

  init(_ data: Bytes, isMutual: Bool) throws {
    let objects = try data.objects()
    let template = try objects[tag: 0xA6]?.objects() ?? []
    (hostIdentifier, authority) = (template[tag: 0x84], template[tag: 0x42])
    let variant: UInt8 = (isMutual ? 0x01 : 0x00) | (hostIdentifier == nil ? 0x00 : 0x04)
    guard objects.map(\.tag) == [0xA6, 0x5F49], template[tag: 0x90] == [0x11, variant],
      template[tag: 0x80] == [0x88],
      let usage = template[tag: 0x95], usage == [0x34] || usage == [0x3C],
      let length = template[tag: 0x81], [[16], [24], [32]].contains(length), authority != [],
      let key = try? PublicKey(point: objects[1].value)
    else {
      throw Refusal(
        .wrongData, "The card takes SCP11a or b with key usage 34 or 3C, AES keys and an uncompressed point.")
    }
    (self.usage, keyLength, ephemeralKey) = (usage[0], Int(length[0]), key)
  }
}
