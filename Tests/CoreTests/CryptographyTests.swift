import Cryptography
import Support
import TestSupport
import Testing

@Suite struct CryptographyTests {
  @Test func cmacMatchesRFC4493() throws {
    let key = try SymmetricKey(.aes, Secret(Bytes(hex: "2b7e151628aed2a6abf7158809cf4f3c")))
    #expect(try key.cmac([]).hex == "BB1D6929E95937287FA37D129B756746")
    #expect(
      try key.cmac(Bytes(hex: "6bc1bee22e409f96e93d7e117393172a")).hex == "070A16B46B4D4144F79BDD9DD04A287C")
  }

  @Test func scryptMatchesRFC7914() throws {
    let key = try Secret("password".utf8).scrypt(
      salt: Bytes("NaCl".utf8), cost: ScryptCost(n: 1024, r: 8, p: 16))
    #expect(key.withBytes(\.hex) == "FDBABE1C9D3472007856E7190D01E9FE7C6AD7CBC8237830E77376634B373162")
  }

  @Test func theTestKeyHasItsWellKnownCheckValues() throws {
    #expect(try KeySet.test().keys(.des)[0].checkValue().hex == "8BAF47")
    #expect(try KeySet.test().keys(.aes)[0].checkValue().hex == "504A77")
  }

  @Test func aKeyNeverPrintsItself() throws {
    let set = try KeySet.test()
    var text = "\(set) \(String(reflecting: try set.keys(.aes)))"
    dump(set, to: &text)
    #expect(!text.contains("4041") && !text.contains("64, 65") && !text.contains("- 64"))
    #expect(text.contains("504A77"))
  }

  @Test func aSealedBoxOpensOnlyUnchangedAndInItsContext() throws {
    let (key, secret) = (Secret(0..<32), Secret([1, 2, 3]))
    let box = try SealedBox.seal(secret, key: key, context: [9], randomness: .system)
    #expect(try SealedBox.open(box, key: key, context: [9]) == secret)
    #expect(try SealedBox.open(box, key: key, context: [8]) == nil)
    #expect(try SealedBox.open(box.dropLast(5), key: key, context: [9]) == nil)
    for index in box.indices {
      var changed = box
      changed[index] ^= 1
      #expect(try SealedBox.open(changed, key: key, context: [9]) == nil)
    }
  }

  @Test(arguments: Curve.allCases) func bothSidesOfECDHAgree(curve: Curve) throws {
    let (ours, theirs) = (try PrivateKey(generating: curve), try PrivateKey(generating: curve))
    let shared = try ours.sharedSecret(with: PublicKey(point: theirs.publicKey.point()))
    #expect(try shared == theirs.sharedSecret(with: ours.publicKey))
    #expect(try ours.publicKey.verify(ours.sign([1]), of: [1]))
    #expect(try !theirs.publicKey.verify(ours.sign([1]), of: [1]))
  }

  @Test func aPointOffTheCurveIsRefused() throws {
    var point = try PrivateKey(generating: .p256).publicKey.point()
    point[64] ^= 1
    #expect(errorCode { try PublicKey(point: point) } == .invalidInput)
  }
}
