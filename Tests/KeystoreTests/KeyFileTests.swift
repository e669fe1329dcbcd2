import Cryptography
import Keystore
import Support
import TestSupport
import Testing

@Suite struct KeyFileTests {
  private static let (enc, mac, dek) = (
    Bytes(0x00...0x0F).hex, Bytes(0x10...0x1F).hex, Bytes(0xA0...0xAF).hex
  )

  private func keySet(_ text: String) throws -> KeySet? {
    guard case .keySet(let set) = try KeyFile.parse(Secret(text.utf8), as: .scp, name: "f") else {
      return nil
    }
    return set
  }

  @Test(arguments: [
    "\(enc) \(mac) \(dek)", "\u{FEFF}# site\r\n\(enc)\r\n\r\n\(mac.lowercased())\t\r\n0x\(dek)",
    "DEK=\(dek)\nenc: \(enc)\nMAC \(mac) # second", "\(enc),\(mac);\(dek)",
    [0x00, 0x10, 0xA0].map { (start: UInt8) in (start...start + 15).map(\.hex).joined(separator: ":") }
      .joined(separator: "\n"),
  ])
  func aKeySetReadsAsPeopleWriteIt(text: String) throws {
    #expect(try keySet(text) == KeySet([Secret(0x00...0x0F), Secret(0x10...0x1F), Secret(0xA0...0xAF)]))
  }

  @Test(arguments: [
    "", "\(enc)\n\(mac)", "\(enc) \(mac)", "\(enc)0", "\(enc)00", "\(enc)\n\(mac)\n\(dek)\(dek)",
    "ENC \(enc)\n\(mac)\n\(dek)",
    "\(enc.dropLast())G",
  ])
  func anythingDoubtfulIsRefusedWithoutBeingQuoted(text: String) throws {
    let error = try #require(failure { try keySet(text) })
    #expect(error.code == .invalidFile)
    #expect(!error.message.contains("0102"))
  }

  @Test func theShippedTestKeysImport() throws {
    #expect(try keySet(String(textFile: Fixtures.root + "/Keys/gp-test.key", limit: 4096)) == .test())
    #expect(
      try keySet(String(textFile: Fixtures.root + "/Keys/gp-test-aes256.key", limit: 4096))
        == KeySet([Secret(0x40...0x5F)]))
  }

  @Test func aCheckValueMayBeOfEitherAlgorithm() throws {
    let key = StoredKey.keySet(try .test())
    for good in ["504A77", "8BAF47", "8BAF478BAF478BAF47"] {
      #expect(try key.matches(checkValue: Bytes(hex: good)))
    }
    for bad in ["504A78", "", "504A778BAF47"] { #expect(try !key.matches(checkValue: Bytes(hex: bad))) }
  }

  @Test func aCheckValueInTheFileIsEnforced() throws {
    let key = Bytes(0x40...0x4F).hex
    for text in ["\(key) KCV 504A77", "KCV: 8B AF 47\n\(key)"] { #expect(try keySet(text) == .test()) }
    #expect(errorCode { try keySet("\(key)\nkcv=504A78") } == .wrongKey)
    #expect(errorCode { try keySet("\(key)\nKCV") } == .invalidFile)
  }

  @Test func pemReadsHoweverItWasPasted() throws {
    let key = try PrivateKey(generating: .p256).publicKey
    let pem = try key.pem()
    for text in [
      pem.replacing("\n", with: " "), "{\"key\": \"\(pem.replacing("\n", with: "\\n"))\"}",
      "\u{FEFF}Notes\r\n" + pem.replacing("\n", with: "\r\n\r\n  "), try key.point().hex,
    ] {
      #expect(try KeyFile.publicKey(Secret(text.utf8), name: "f") == key)
    }
  }

  @Test func componentsThatCancelOrDifferInLengthAreRefused() throws {
    func combine(_ parts: Secret...) throws -> StoredKey {
      try StoredKey(combining: parts.map { .symmetric(try SymmetricKey(.aes, $0)) }, diversification: nil)
    }
    let low = Secret(0x00...0x0F)
    let high = Secret(Bytes(repeating: 0x40, count: 16))
    #expect(try combine(low, high).checkValues() == ["504A77"])
    #expect(errorCode { try combine(low, high, Secret(0x40...0x4F)) } == .invalidInput)
    #expect(errorCode { try combine(low, Secret(0..<32)) } == .invalidInput)
  }

  @Test func aPrivateKeyMustBeOfTheTypeGiven() throws {
    let der = try PrivateKey(generating: .p256).encoded()
    #expect(try KeyFile.parse(der, as: .ec, name: "f").kind == .ec)
    #expect(errorCode { try KeyFile.parse(der, as: .rsa, name: "f") } == .invalidFile)
    #expect(errorCode { try KeyFile.parse(der, as: .cert, name: "f") } == .invalidFile)
  }
}
