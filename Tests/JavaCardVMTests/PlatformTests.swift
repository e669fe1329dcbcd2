import Cryptography
import ISO7816
import Testing

@testable import JavaCardVM

/// The profiles against JCAlgTest's results for a J3H145 and a J3R180.
struct PlatformTests {
  /// The constants that a `getInstance` accepts.
  private func offered(_ method: Toolbox.Method, _ card: Toolbox) throws -> [Int] {
    try (Array(0...50) + Array(0xF0...0xF4)).filter { constant in
      let isOffered = try card(method, constant) == ""
      // The card's RAM could not hold them all.
      try card(.forget)
      return isOffered
    }
  }

  @Test func aJCOP3OffersWhatAJ3H145Does() throws {
    let card = try Toolbox(.jcop3)
    #expect(try offered(.cipher, card) == [1, 2, 3, 5, 6, 7, 10, 12, 13, 14, 15, 22, 23, 25, 26])
    #expect(
      try offered(.signature, card) == [2, 4, 5, 6, 9, 10, 17, 18, 19, 20, 21, 33, 34] + (37...46) + [48])
    #expect(try [offered(.digest, card), offered(.random, card)] == [[1, 4, 5, 6, 7], [1, 2]])
    #expect(
      try [card(.buildKey, 6, 4096), card(.newPair, 2, 4096), card(.signatureOfParts, 0, 5, 0)] == [
        "", "", "",
      ])
    let lacking = try [
      card(.newPair, 2, 4104), card(.buildKey, 30, 256), card(.buildKey, 24, 2048), card(.buildKey, 21, 64),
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

  /// Each row has the method, its `ALG_` constant, and the bytes on a J3H145 and on a J3R180.
  @Test(arguments: [
    (Toolbox.Method.signature, 33, 1, 112), (.signature, 34, 1, 224), (.signature, 20, 19, 32),
    (.signature, 9, 1, 624), (.digest, 4, 1, 112), (.initializedDigest, 6, 1, 224), (.cipher, 14, 51, 16),
    (.cipher, 13, 51, 48), (.cipher, 5, 27, 16), (.cipher, 12, 1, 0), (.checksum, 2, 4, 0),
    (.agreement, 3, 0, 0),
  ])
  func anAlgorithmTakesItsRAMUntilItIsDeleted(method: Toolbox.Method, constant: Int, jcop3: Int, jcop4: Int)
    throws
  {
    for (platform, cost) in [(Platform.generic, 0), (.jcop3, jcop3), (.jcop4, jcop4)] {
      let card = try Toolbox(platform)
      let machine = card.bench.machine
      let free = machine.availableMemory.transient
      #expect(try card(method, constant) == "")
      #expect(machine.availableMemory.transient == free - cost)
      let reopened = try VirtualMachine.restore(
        machine.takeChanges(), memory: Bench.memory, platform: platform, randomness: .system)
      #expect(reopened?.availableMemory == machine.availableMemory)
      try card(.forget)
      #expect(machine.availableMemory.transient == free)
    }
  }

  @Test func anAlgorithmThatFindsNoRAMIsNotMade() throws {
    let card = try Toolbox(.jcop4)
    let iso9796 = 9
    let noTransientSpace = "6F52"
    let answers = try (0...3).map { slot in try card(.signature, iso9796, on: slot) }
    #expect(answers == ["", "", "", noTransientSpace])
  }

  @Test func aJCOP3RefusesAPackageForJavaCard305() throws {
    let machine = try VirtualMachine(memory: Bench.memory, randomness: .system)
    machine.platform = .jcop3
    #expect(try refusal { try machine.load(testPackage("Toolbox")) }?.status.value == 0x6438)
  }
}
