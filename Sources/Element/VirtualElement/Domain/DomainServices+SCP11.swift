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
/// The key identifiers that SCP11 reserves.
private enum SCP11Key {
  static let scp11a: UInt8 = 0x11
  static let scp11b: UInt8 = 0x13

  /// Whether the identifier is one for the public key of a CA that certifies hosts.
  static func isAuthority(_ identifier: UInt8) -> Bool {
    identifier == 0x10 || (0x20...0x2F).contains(identifier)
  }
}

// Opening SCP11a and SCP11b (GlobalPlatform Amendment F 1.4).
extension DomainServices {
  private static let certificateLimit = 4096
  /// In PERFORM SECURITY OPERATION's P1: more blocks of this certificate follow.
  private static let moreBlocks: UInt8 = 0x80
  /// In its P2: more certificates of the chain follow.
  private static let moreCertificates: UInt8 = 0x80
  private static let derSequence: UInt8 = 0x30

  /// PERFORM SECURITY OPERATION (7.5), with X.509 certificates. A refusal forgets the chain.
  func verifyCertificate(_ command: CommandAPDU) throws {
    let encoded = session.certificates.blocks + command.data
    let signer = session.certificates.signer
    session.certificates = HostCertificates()
    guard encoded.count <= Self.certificateLimit else {
      throw Refusal(.wrongData, "The certificate is too long.")
    }
    if command.p1 & Self.moreBlocks != 0 {
      session.certificates = HostCertificates(blocks: encoded, signer: signer)
      return
    }
    guard encoded.first == Self.derSequence else {
      throw Refusal(.certificateFormatNotSupported, "The card takes X.509 certificates in DER.")
    }
    guard let certificate = CardCertificate(der: encoded), let key = certificate.publicKey, key.curve != nil
    else {
      throw Refusal(.wrongData, "The certificate is malformed, or its key is on none of the card's curves.")
    }
    guard certificate.isSigned(by: try signer ?? authority(of: certificate, command)) else {
      throw Refusal(
        .certificateNotVerified, "The certificate's signature is not that of the authority before it.")
    }
    let isLast = command.p2 & Self.moreCertificates == 0
    if isLast {
      guard certificate.allowsKeyAgreement else {
        throw Refusal(.wrongData, "The certificate is not for key agreement.")
      }
      session.certificates = HostCertificates(hostKey: key)
    } else {
      guard certificate.isAuthority else {
        throw Refusal(.wrongData, "The certificate is not for an authority.")
      }
      session.certificates = HostCertificates(signer: key)
    }
  }

  /// MUTUAL AUTHENTICATE (7.6) for SCP11a, or INTERNAL AUTHENTICATE for SCP11b.
  func agreeOnKeys(_ command: CommandAPDU) throws -> Bytes {
    let isMutual = command.ins == Instruction.mutualAuthenticate
    let hostKey = session.certificates.hostKey
    session.endSecureChannel()
    guard !command.claimsSecureMessaging else { throw Refusal(.classNotSupported) }
    let request = try KeyAgreementRequest(command.data, isMutual: isMutual)
    let data = card.registry[domain: try domain.aid]
    let identifier = isMutual ? SCP11Key.scp11a : SCP11Key.scp11b
    let found = data.keys.first { slot, key in
      guard slot.identifier == identifier else { return false }
      // Version 0 leaves the key to be inferred from its CA.
      if command.p1 == 0 { return key.authority == request.authority }
      return slot.version == command.p1 && slot.identifier == command.p2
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
    var sharedInfo = [request.usage, CardKey.Kind.aes.rawValue, UInt8(request.keyLength)]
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
    let material = try Secret(wiping: secrets.flatMap { secret in secret.withBytes { bytes in bytes } })
      .x963(sharedInfo: sharedInfo, count: 5 * request.keyLength)
    func derivedKey(_ index: Int) throws -> SymmetricKey {
      let secret = material.withBytes { bytes in
        Secret(bytes.dropFirst(index * request.keyLength).prefix(request.keyLength))
      }
      return try SymmetricKey(.aes, secret)
    }
    // In the order of table 7-16.
    let receiptKey = try derivedKey(0)
    let enc = try derivedKey(1)
    let mac = try derivedKey(2)
    let responseMAC = try derivedKey(3)
    let sessionDEK = try derivedKey(4)

    let point = TLV(SCP11Tag.ephemeralKey, try ephemeral.publicKey.point()).bytes
    let receipt = try receiptKey.cmac(command.data + point)
    let staticDEK = data[KeySlot(identifier: identifier + 1, version: slot.version)]?.symmetric
    let scheme = SCP03(
      session: ChannelKeys(enc: enc, mac: mac, dek: staticDEK ?? sessionDEK), responseMAC: responseMAC,
      chainingValue: receipt, macLength: 8)
    var level: SecurityLevel = [.commandMAC, .responseMAC]
    if request.usage == KeyAgreementRequest.macAndEncryption {
      level.formUnion([.commandEncryption, .responseEncryption])
    }
    if isMutual { level.insert(.authenticated) }
    session.secureChannel = SecureChannel(scheme, level: level)
    return point + TLV(SCP11Tag.receipt, receipt).bytes
  }

  /// The stored CA key for a chain's first certificate, if its allowlist admits that certificate.
  private func authority(of certificate: CardCertificate, _ command: CommandAPDU) throws -> PublicKey {
    let found = card.registry[domain: try domain.aid].keys.first { slot, key in
      guard key.kind == .ecPublic, SCP11Key.isAuthority(slot.identifier) else { return false }
      // Version 0 leaves the key to be inferred from the certificate.
      if command.p1 == 0 { return key.authority == certificate.authorityKeyIdentifier }
      return slot.version == command.p1 && slot.identifier == command.p2 & ~Self.moreCertificates
    }
    guard let stored = found?.key, let key = stored.publicKey else {
      throw Refusal(.referencedDataNotFound, "The domain has no such CA key.")
    }
    func withoutLeadingZeros(_ number: Bytes) -> Bytes { Bytes(number.drop { $0 == 0 }) }
    let serials = try stored.allowlist.objects().map(\.value).map(withoutLeadingZeros)
    guard serials.isEmpty || serials.contains(withoutLeadingZeros(certificate.serialNumber)) else {
      throw Refusal(.certificateNotInAllowlist, "The certificate is not in the allowlist.")
    }
    return key
  }
}

/// Table 7-15.
private struct KeyAgreementRequest {
  /// The two key usage qualifiers.
  static let macOnly: UInt8 = 0x34
  static let macAndEncryption: UInt8 = 0x3C

  /// The protocol's number, and the bits of the parameter byte that follows it.
  private static let scp11: UInt8 = 0x11
  private static let mutualBit: UInt8 = 0x01
  private static let identifiersBit: UInt8 = 0x04

  let usage: UInt8
  let keyLength: Int
  let hostIdentifier: Bytes?
  let authority: Bytes?
  let ephemeralKey: PublicKey

  init(_ data: Bytes, isMutual: Bool) throws {
    let objects = try data.objects()
    let template = try objects[tag: SCP11Tag.controlReference]?.objects() ?? []
    hostIdentifier = template[tag: SCP11Tag.hostIdentifier]
    authority = template[tag: SCP11Tag.authority]
    var parameters: UInt8 = 0
    if isMutual { parameters |= Self.mutualBit }
    if hostIdentifier != nil { parameters |= Self.identifiersBit }
    guard objects.map(\.tag) == [SCP11Tag.controlReference, SCP11Tag.ephemeralKey],
      template[tag: SCP11Tag.protocolAndParameters] == [Self.scp11, parameters],
      template[tag: SCP11Tag.keyType] == [CardKey.Kind.aes.rawValue],
      let usage = template[tag: SCP11Tag.keyUsage],
      usage == [Self.macOnly] || usage == [Self.macAndEncryption],
      let length = template[tag: SCP11Tag.keyLength], [[16], [24], [32]].contains(length),
      authority != [],
      let key = try? PublicKey(point: objects[1].value)
    else {
      throw Refusal(
        .wrongData, "The card takes SCP11a or b with key usage 34 or 3C, AES keys and an uncompressed point.")
    }
    self.usage = usage[0]
    keyLength = Int(length[0])
    ephemeralKey = key
  }
}
