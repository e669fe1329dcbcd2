import Cryptography
import ISO7816
import Support
import Testing

let (issuerAID, domainAID, domainKey) = ("A000000151000000", "F0000000D0", Bytes(1...16))

/// Fields with their length bytes.
func fields(_ values: String...) -> String { values.map(prefixed).joined() }

/// A key data field for a symmetric key, under an AES DEK.
func keyField(_ key: SymmetricKey, under dek: Bytes = defaultKey) throws -> String {
  let block = try UInt8(key.material.count).hex + SymmetricKey(.aes, Secret(dek)).wrap(key, .cbc()).hex
  return try (key.algorithm == .aes ? "88" : "80") + prefixed(block) + "03" + key.checkValue().hex
}

func keyField(_ key: PublicKey) throws -> String {
  guard key.isRSA else {
    let reference = try #require(Curve.allCases.firstIndex { $0 == key.curve })
    return try TLV(0xB0, key.point()).bytes.hex + "F001" + UInt8(reference).hex + "00"
  }
  let (modulus, exponent) = try key.rsaComponents()
  return TLV(0xA1, modulus).bytes.hex + TLV(0xA0, exponent).bytes.hex + "00"
}

extension Terminal {
  @discardableResult
  func installDomain(_ aid: String = domainAID, privileges: String = "80") throws -> String {
    try send("80E60C00", fields("A0000001515350", "A000000151535041", aid, privileges, "C90481020360", ""))
  }

  /// Selects a domain or an applet and opens SCP03 there.
  func enter(_ aid: String, key: Bytes = defaultKey) throws {
    #expect(try select(aid).hasSuffix("9000"))
    #expect(try open(key: key) == "9000")
  }

  /// Has the issuer domain make a domain with `domainKey`, and ends in a session with the issuer domain.
  func makeDomain(_ aid: String = domainAID, privileges: String = "80", dapKey: String? = nil) throws {
    try enter(issuerAID)
    #expect(try installDomain(aid, privileges: privileges) == "009000")
    try enter(aid)
    let field = try keyField(SymmetricKey(.aes, Secret(domainKey)))
    #expect(try send("80D80081", "01" + field + field + field).hasSuffix("9000"))
    if let dapKey { #expect(try send("80D80001", "73" + dapKey).hasSuffix("9000")) }
    try enter(issuerAID)
  }

  func extradite(_ aid: String, to domain: String) throws -> String {
    try send("80E61000", fields(domain, "", aid, "", "", ""))
  }

  /// One data object of an application's entry in the registry.
  func status(_ tag: UInt32, of aid: String, p1: String = "40") throws -> String? {
    TLV.find(tag, in: try Bytes(hex: send("80F2\(p1)02", "4F" + prefixed(aid)).dropLast(4)))?.hex
  }
}
