import CAPFile
import Cryptography
import ISO7816
import Support
import Testing

@testable import VirtualElement

/// DAPs, tokens and receipts, built here from the tables of GlobalPlatform 2.3.1, appendix C.
struct DelegationTests {
  typealias Signer = (field: String, sign: (Bytes) throws -> Bytes)
  static let schemes = ["AES", "3DES", "RSA-1024", "RSA-2048", "P-256", "P-384"]

  let card: TestCard
  let host: Terminal
  let echo: CAPFile
  let package: String
  let hash: Bytes

  init() throws {
    (card, echo) = try (TestCard(), loadFile("Echo"))
    (host, package, hash) = try (card.wired, echo.packageAID.description, Digest.sha256.hash(echo.loadData))
  }

  private func signer(_ name: String) throws -> Signer {
    func asymmetric(_ key: PrivateKey, _ scheme: SignatureScheme) throws -> Signer {
      (try keyField(key.publicKey), { try key.sign($0, scheme: scheme) })
    }
    switch name {
    case "RSA-1024": return try asymmetric(PrivateKey(generatingRSA: 1024), .standard(.sha1))
    case "RSA-2048": return try asymmetric(PrivateKey(generatingRSA: 2048), .pss(.sha256))
    case "P-256": return try asymmetric(PrivateKey(generating: .p256), .plainECDSA(.sha256))
    case "P-384": return try asymmetric(PrivateKey(generating: .p384), .plainECDSA(.sha384))
    default:
      let key = try SymmetricKey(name == "AES" ? .aes : .des, Secret(5...20))
      return (
        try keyField(key), { try name == "AES" ? key.cmac($0) : key.retailMAC($0.padded(toBlocksOf: 8)) }
      )
    }
  }

  private func load(into domain: String, hash: Bytes, dap: Bytes?) throws -> String {
    #expect(try host.send("80E60200", fields(package, domain, hash.hex, "", "")) == "009000")
    let block = try dap.map { try TLV(0xE2, Bytes(hex: "4F05" + domainAID) + TLV(0xC3, $0).bytes).bytes }
    return try host.send("80E88000", ((block ?? []) + TLV(0xC4, echo.loadData).bytes).hex)
  }

  @Test(arguments: schemes) func aDomainVerifiesDAPs(scheme: String) throws {
    let (field, sign) = try signer(scheme)
    try host.makeDomain(privileges: "C0", dapKey: field)
    let other = try Digest.sha256.hash([])
    #expect(try load(into: domainAID, hash: hash, dap: nil) == "6985")
    #expect(try load(into: domainAID, hash: hash, dap: sign(other)) == "6985")
    #expect(try load(into: domainAID, hash: other, dap: sign(other)) == "6985")
    #expect(try load(into: domainAID, hash: [], dap: sign([])) == "6985")
    #expect(try load(into: domainAID, hash: hash, dap: sign(hash)) == "009000")
    #expect(
      try [host.install(echo), host.status(0xCC, of: echoAID), host.load(loadFile("Library"))] == [
        "009000", domainAID, "009000",
      ])
  }

  @Test func aMandatedDAPIsNeededForEveryLoad() throws {
    let (field, sign) = try signer("AES")
    try host.makeDomain(privileges: "C1", dapKey: field)
    #expect(
      try [load(into: "", hash: hash, dap: nil), load(into: "", hash: hash, dap: sign(hash))] == [
        "6985", "009000",
      ])
  }

  @Test(arguments: schemes) func delegatedManagementTakesTokensAndGivesReceipts(scheme: String) throws {
    let (tokens, receipts) = try (signer(scheme), signer(scheme == "3DES" ? "3DES" : "AES"))
    try host.makeDomain(privileges: "A0")
    #expect(try host.send("80D80001", "70" + tokens.field).hasSuffix("9000"))
    #expect(try host.send("80D80001", "71" + receipts.field).hasSuffix("9000"))
    let unique = try String(host.send("00CA0042").dropLast(4) + host.send("00CA0045").dropLast(4))
    func delegated(_ header: String, _ data: String, signing: String? = nil) throws -> String {
      let token = try tokens.sign(Bytes(hex: header.dropFirst(4) + prefixed(signing ?? data)))
      return try host.send(
        header, data + TLV(0x9E, token).bytes.dropFirst(header.hasPrefix("80E4") ? 0 : 1).hex)
    }
    func confirmation(_ counter: UInt16, _ subject: String, identifier: String = "") throws -> String {
      let details = fields(counter.hex, unique) + identifier
      return try prefixed(prefixed(receipts.sign(Bytes(hex: details + subject)).hex) + details) + "9000"
    }
    try host.enter(domainAID, key: domainKey)
    let begin = fields(package, domainAID, hash.hex, "")
    #expect(
      try [host.send("80E60200", begin + "00"), delegated("80E60200", begin, signing: "00")] == [
        "6985", "6985",
      ])
    #expect(try delegated("80E60200", begin) == "009000")
    #expect(
      try host.send("80E88000", TLV(0xC4, echo.loadData).bytes.hex)
        == confirmation(0, fields(package, domainAID)))
    #expect(
      try delegated("80E60400", fields(package, echoAID, echoAID, "00", "C900B603930107"))
        == confirmation(1, fields(package, echoAID), identifier: "0107"))
    #expect(
      try delegated("80E60800", fields("", "", echoAID, "00", ""))
        == confirmation(2, fields(package, echoAID)))
    #expect(
      try delegated("80E64000", fields("", "", echoAID, "02", ""))
        == confirmation(3, fields("", echoAID, "", "02", "")))
    #expect(try host.send("80E40000", "4F08" + echoAID) == "6985")
    #expect(try delegated("80E40000", "4F08" + echoAID) == confirmation(4, fields(echoAID)))
    #expect(
      try delegated("80E61000", fields(issuerAID, "", package, "", ""))
        == confirmation(5, fields(domainAID, package, issuerAID)))
    try card.wired.enter(issuerAID)
    #expect(try host.send("80CA00C2") == "C20200069000")
  }

  @Test func aLongKeyComesInAChainThatIsSecuredAsAWhole() throws {
    try host.open(level: 0x13)
    let whole = try host.wrapped("80D80001", "70" + signer("RSA-2048").field).data
    #expect(try host.raw("84D88001C8" + whole.prefix(200).hex) == "9000")
    #expect(try host.raw("84D80001" + prefixed(whole.dropFirst(200).hex)).hasPrefix("70"))
    #expect(try host.send("00CA00E0").hasSuffix("C0060170A100A0039000"))
    #expect(try [host.raw("84D8800101AA"), host.raw("84E6000101AA")] == ["9000", "6985"])
  }
}
