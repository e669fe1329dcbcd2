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
    let key = Secret(0..<32)
    let secret = Secret([1, 2, 3])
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
    let ours = try PrivateKey(generating: curve)
    let theirs = try PrivateKey(generating: curve)
    let shared = try ours.sharedSecret(with: PublicKey(point: theirs.publicKey.point()))
    #expect(try shared == theirs.sharedSecret(with: ours.publicKey))
    #expect(try ours.publicKey.verify(ours.sign([1]), of: [1]))
    #expect(try !theirs.publicKey.verify(ours.sign([1]), of: [1]))
  }

  @Test func aScalarGivesTheKeyAndAcceptsTheSignatureOfRFC6979() throws {
    let scalar = Secret(try Bytes(hex: "C9AFA9D845BA75166B5C215767B1D6934E50C3DB36E89B127B8A622B120F6721"))
    let key = try PrivateKey(curve: .p256, scalar: scalar)
    #expect(try key.scalar() == scalar)
    #expect(try key.publicKey.point().hex.hasPrefix("0460FED4BA255A9D31C961EB74C6356D68"))
    let signature = try Bytes(
      hex: "EFD48B2AACB6A8FD1140DD9CD45E81D69D2C877B56AAF991C34D0EA84EAF3716"
        + "F7CB1C942D657C41D436C7A1B6E29F65F3E900DBB9AFF4064DC4AB2F843ACDA8")
    #expect(try key.publicKey.verify(signature, of: Bytes("sample".utf8), scheme: .plainECDSA(.sha256)))
    for bad in [Secret([]), Secret([0]), Secret(Bytes(repeating: 0xFF, count: 32))] {
      #expect(errorCode { try PrivateKey(curve: .p256, scalar: bad) } == .invalidInput)
    }
  }

  @Test(arguments: Curve.allCases) func plainSignaturesAndScalarsHaveAFixedWidth(curve: Curve) throws {
    let key = try PrivateKey(curve: curve, scalar: Secret([7]))
    let signature = try key.sign([1], scheme: .plainECDSA(.sha384))
    #expect(try key.publicKey.curve == curve && key.scalar().count == curve.size)
    #expect(signature.count == 2 * curve.size)
    #expect(try key.publicKey.verify(signature, of: [1], scheme: .plainECDSA(.sha384)))
    #expect(try !key.publicKey.verify(signature + [0], of: [1], scheme: .plainECDSA(.sha384)))
    #expect(errorCode { try key.sign([1], scheme: .pss(.sha256)) } == .invalidInput)
  }

  @Test func anRSAKeyRebuiltFromItsNumbersTellsTheSchemesApart() throws {
    let key = try PrivateKey(generatingRSA: 1024)
    let (modulus, exponent) = try key.publicKey.rsaComponents()
    let rebuilt = try PublicKey(modulus: modulus, exponent: exponent)
    #expect(
      rebuilt == key.publicKey && rebuilt.bits == 1024 && rebuilt.curve == nil && exponent == [1, 0, 1])
    let schemes: [SignatureScheme] = [.standard(.sha1), .standard(.sha256), .pss(.sha256)]
    for scheme in schemes {
      let signature = try key.sign([1], scheme: scheme)
      #expect(try schemes.filter { try rebuilt.verify(signature, of: [1], scheme: $0) } == [scheme])
    }
  }

  @Test func aPointOffTheCurveIsRefused() throws {
    var point = try PrivateKey(generating: .p256).publicKey.point()
    point[64] ^= 1
    #expect(errorCode { try PublicKey(point: point) } == .invalidInput)
  }
}
