import CAPFile
import Cryptography
import ISO7816
import Support
import Testing

@testable import JavaCardVM

struct CryptographyTests {
  // NIST SP 800-38A, F.1.1 and F.2.1.
  static let key = "2B7E151628AED2A6ABF7158809CF4F3C"
  static let iv = "000102030405060708090A0B0C0D0E0F"
  static let plain = "6BC1BEE22E409F96E93D7E117393172AAE2D8A571E03AC9C9EB76FAC45AF8E51"
  static let ecb = "3AD77BB40D7A3660A89ECAF32466EF97F5D3D58503B9699DE785895A96FDBAAF"
  static let cbc = "7649ABAC8119B246CEE98E9B12E9197D5086CB9B507219EE95DB113A917678B2"

  let bench: Bench

  init() throws {
    bench = try Bench("Library", "Probe", randomness: Randomness { Bytes(repeating: 0xA5, count: $0) })
  }

  private func run(_ action: UInt8, _ p2: UInt8 = 0, _ data: String = "") throws -> String {
    try bench.send("801E" + action.hex + p2.hex, data: Bytes(hex: data))
  }

  private func data(_ answer: String) throws -> Bytes {
    try ResponseAPDU(bytes: Bytes(hex: answer)).accepted("it")
  }

  @Test func digestsMatchFIPS180() throws {
    #expect(try run(0, 1, "616263") == "A9993E364706816ABA3E25717850C26C9CD0D89D9000")
    #expect(try run(0, 4, "616263") == "BA7816BF8F01CFEA414140DE5DAE2223B00361A396177A9CB410FF61F20015AD9000")
  }

  @Test func aesMatchesSP80038A() throws {
    #expect(try run(2, 14, Self.plain) == "6F42")
    #expect(try run(1, 0, Self.key) == "9000")
    #expect(try run(2, 14, Self.plain) == Self.ecb + "9000")
    #expect(try run(3, 14, Self.ecb) == Self.plain + "9000")
    #expect(try run(2, 13, Self.iv + Self.plain) == Self.cbc + "9000")
    #expect(try run(3, 13, Self.iv + Self.cbc) == Self.plain + "9000")
    #expect(try run(2, 14, Self.plain + "00") == "6F45")
  }

  @Test func keysFollowTransactionsAndTransientMemory() throws {
    _ = try run(1, 0, Self.key)
    #expect(try run(4) == Self.key + "9000")
    try bench.select(testPackage("Probe").appletAIDs[0])
    #expect(try run(3, 14, Self.ecb) == "6F42")
  }

  @Test func ellipticKeysAgreeWithKeysOnTheNamedCurve() throws {
    let message = Bytes("door".utf8)
    #expect(try run(6, 33, message.hex) == "6F42")
    let cardKey = try PublicKey(point: data(run(5)))
    #expect(try cardKey.verify(data(run(6, 33, message.hex)), of: message))

    let ours = try PrivateKey(generating: #require(Curve.allCases.first))
    var point = try ours.publicKey.point()
    #expect(try Secret(data(run(8, 0, point.hex))) == ours.sharedSecret(with: cardKey))
    #expect(try run(9, 0, point.hex) == "9000")
    let signature = try ours.sign(message).hex
    #expect(try run(7, 4, message.hex + signature) == "019000")
    #expect(try run(7, 4, "00000000" + signature) == "009000")
    #expect(try run(7, 4, message.hex + "3000") == "009000")

    point[64] ^= 1
    for invalid in [point, Bytes(point.prefix(33)), [0]] { #expect(try run(8, 0, invalid.hex) == "6F41") }
  }

  @Test func keyAgreementMatchesRFC5903() throws {
    let secret = "C88F01F510D9AC3F70A292DAA2316DE544E9AAB8AFE84049C62A9C57862D1433"
    let peer =
      "04D12DFB5289C8D4F81208B70270398C342296970A0BCCB74C736FC7554494BF63"
      + "56FBF3CA366CC23E8157854C13C58D6AAC23F046ADA30F8353E74F33039872AB"
    _ = try run(5)
    #expect(try run(10, 0, secret) == secret + "9000")
    #expect(try run(8, 0, peer) == "D6840F6B42F6EDAFD13116E0E12565202FEF8E9ECE7DCE03812464D04B9442DE9000")
    _ = try run(10, 0, "00")
    #expect(try run(6, 33, "0000") == "6F41")
  }

  @Test func aGeneratorThatIsOffItsCurveIsRefused() throws {
    _ = try run(5)
    #expect(try run(11, 0, "07") == "9000")
    #expect(try run(6, 33, "0000") == "6F41")
  }

  @Test func randomDataComesFromTheCardsSource() throws { #expect(try run(12, 3) == "A5A5A59000") }
}
