import Cryptography
import ISO7816
import Testing

@testable import JavaCardVM

/// The profiles against JCAlgTest's results for a J3H145 and a J3R180.
struct PlatformTests {
  /// The constants that a `getInstance` accepts.
  private func offered(_ method: Toolbox.Method, _ card: Toolbox) throws -> [Int] {
    try (Array(0...50) + Array(0xF0...0xF4)).filter { try card(method, $0) == "" }
  }

  @Test func aJCOP3OffersWhatAJ3H145Does() throws {
    let card = try Toolbox(.jcop3)
    #expect(try offered(.cipher, card) == [1, 2, 3, 5, 6, 7, 10, 12, 13, 14, 15, 22, 23, 25, 26])
    #expect(
      try offered(.signature, card) == [2, 4, 5, 6, 9, 10, 17, 18, 19, 20, 21, 33, 34] + (37...46) + [48])
    #expect(try [offered(.digest, card), offered(.random, card)] == [[1, 4, 5, 6, 7], [1, 2]])
    #expect(
      try [card(.buildKey, 6, 4096), card(.newPair, 2, 3072), card(.signatureOfParts, 0, 5, 0)] == [
        "", "", "",
      ])
    let lacking = try [
      card(.newPair, 2, 4096), card(.buildKey, 30, 256), card(.buildKey, 24, 2048), card(.buildKey, 21, 64),
      card(.buildKey, 12, 128),
    ]
    #expect(lacking.allSatisfy { $0 == Toolbox.noSuchAlgorithm })
  }

  @Test func aJCOP4OffersWhatAJ3R180Does() throws {
    let card = try Toolbox(.jcop4)
    #expect(try offered(.cipher, card) == Array(1...8) + [10, 12, 13, 14, 15] + (22...27) + [0xF0])
    #expect(try offered(.signature, card) == Array(2...10) + (17...21) + [30, 33, 34] + (37...49))
    #expect(try [offered(.digest, card), offered(.random, card)] == [[1, 4, 5, 6, 7], Array(1...6)])
    #expect(
      try [card(.buildKey, 30, 256), card(.buildKey, 24, 2048), card(.signatureOfParts, 4, 9, 0)] == [
        "", "", "",
      ])
    let lacking = try [
      card(.buildKey, 6, 3072), card(.buildKey, 21, 64), card(.cipherOfParts, 7, 14),
      card(.signatureOfParts, 0, 5, 0),
      card(.cipherOnce, "", 2, 1), card(.signOnce, "", 4, 5, 0),
    ]
    #expect(lacking.allSatisfy { $0 == Toolbox.noSuchAlgorithm })
  }

  @Test func aJCOP3RefusesAPackageForJavaCard305() throws {
    let machine = try VirtualMachine(memory: Bench.memory, randomness: .system)
    machine.platform = .jcop3
    #expect(try refusal { try machine.load(testPackage("Toolbox")) }?.status.value == 0x6438)
  }
}
