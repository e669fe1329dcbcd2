import Cryptography
import FoundationEssentials
import ISO7816
import Support
import Testing

@testable import VirtualElement

/// What yubikit cannot try in Tests/EndToEnd: other curves and key lengths, P1 chaining and other domains.
struct SCP11Tests {
  let card: TestCard
  let host: Terminal

  init() throws {
    card = try TestCard()
    host = try card.wired
  }

  private func certificate(of key: PrivateKey, by authority: PrivateKey) throws -> Bytes {
    func certify(_ subject: PrivateKey, issuer: Certificate?) throws -> Certificate {
      try Certificate(
        certifying: subject.publicKey, commonName: "Test", validity: Date()..<Date() + 60, issuer: issuer,
        signingKey: authority, randomness: .system)
    }
    return try certify(key, issuer: certify(authority, issuer: nil)).der()
  }

  private func show(_ certificate: Bytes) throws -> String {
    #expect(try host.send("802A8110", certificate.prefix(200).hex) == "9000")
    return try host.send("802A0110", certificate.dropFirst(200).hex)
  }

  /// The host's side of Amendment F, 7.6.2.3. Without a static key it is SCP11b.
  private func agree(with cardKey: PublicKey, as hostKey: PrivateKey?, length: Int = 16) throws -> String {
    let ephemeral = try PrivateKey(generating: #require(cardKey.curve))
    let template = "900211\(hostKey == nil ? "00" : "01")95013C8001888101" + UInt8(length).hex
    let request = try Bytes(hex: "A60D" + template) + TLV(0x5F49, ephemeral.publicKey.point()).bytes
    let answer = try host.send(hostKey == nil ? "80880113" : "80820111", request.hex)
    guard answer.count > 4 else { return answer }
    let objects = try TLV.parse(Bytes(hex: answer.dropLast(4)))
    let secrets = try [
      ephemeral.sharedSecret(with: PublicKey(point: objects[0].value)),
      (hostKey ?? ephemeral).sharedSecret(with: cardKey),
    ]
    let material = try Secret(secrets.flatMap { $0.withBytes { $0 } }).x963(
      sharedInfo: [0x3C, 0x88, UInt8(length)], count: 4 * length)
    let keys = try (0..<4).map { index in
      try SymmetricKey(.aes, material.withBytes { Secret($0.dropFirst(index * length).prefix(length)) })
    }
    #expect(try keys[0].cmac(request + objects[0].bytes) == objects[1].value)
    host.adopt(keys, receipt: objects[1].value)
    return "9000"
  }

  @Test(arguments: zip([Curve.p256, .p384, .p521], [16, 24, 32]))
  func scp11aNeedsACertificateFromTheStoredAuthority(curve: Curve, length: Int) throws {
    let (authority, hostKey, cardKey) = try (
      PrivateKey(generating: curve), PrivateKey(generating: curve), PrivateKey(generating: curve)
    )
    try host.makeDomain(privileges: "804000")
    try host.enter(domainAID, key: domainKey)
    let scalar = try cardKey.scalar().withBytes { $0 + Bytes(repeating: 0, count: (16 - $0.count % 16) % 16) }
    let block = try UInt8(curve.size).hex + SymmetricKey(.aes, Secret(domainKey)).encrypt(scalar, .cbc()).hex
    #expect(
      try host.send("80D80011", "01B1" + prefixed(block) + keyField(cardKey.publicKey).suffix(8)) == "019000")
    #expect(try host.send("80D80010", "01" + keyField(authority.publicKey)) == "019000")
    try host.select(domainAID)
    #expect(try agree(with: cardKey.publicKey, as: hostKey) == "6985")
    #expect(try show(certificate(of: hostKey, by: hostKey)) == "6600")
    #expect(
      try [host.send("802A0210", certificate(of: hostKey, by: authority).hex), host.send("802A0110", "3000")]
        == ["6A88", "6A80"])
    #expect(try host.send("802A0190", certificate(of: hostKey, by: authority).hex) == "6A80")
    #expect(
      try [
        show(certificate(of: hostKey, by: authority)),
        agree(with: cardKey.publicKey, as: hostKey, length: length),
      ] == ["9000", "9000"])
    #expect(try host.load(loadFile("Echo")) == "009000")
  }

  @Test func scp11bProtectsButDoesNotAuthenticate() throws {
    try host.open()
    let cardKey = try PublicKey(point: Bytes(hex: host.send("80F10013", "01F00100").dropFirst(4).dropLast(4)))
    #expect(try host.send("00CA00E0").hasSuffix("C0061301B120F0009000"))
    let (reference, store) = (
      "A60483021301",
      TLV(0xBF21, try certificate(of: PrivateKey(generating: .p256), by: PrivateKey(generating: .p256))).bytes
    )
    #expect(try host.send("80E21000", reference + store.prefix(100).hex) == "9000")
    #expect(try host.send("80E29001", store.dropFirst(100).hex) == "9000")
    try host.select(issuerAID)
    #expect(try agree(with: cardKey, as: nil) == "9000")
    #expect(try host.send("80CABF21", reference) == store.hex + "9000")
    #expect(try [host.send("80F24002", "4F00"), host.load(loadFile("Echo"))] == ["6982", "6982"])
  }
}
