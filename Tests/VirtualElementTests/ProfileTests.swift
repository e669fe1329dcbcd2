import CAPFile
import Cryptography
import ISO7816
import Support
import TestSupport
import Testing

@testable import VirtualElement

struct ProfileTests {
  @Test func s16AndPseudoRandomChallengesShowInTheHandshake() throws {
    let card = try TestCard { ($0.usesS16, $0.usesPseudoRandomChallenge) = (true, true) }
    #expect(try card.wired.send("80500000", Bytes(1...8).hex) == "6700")
    let answer = try Bytes(hex: card.wired.send("80500000", Bytes(1...16).hex))
    #expect(answer.count == 50 && answer[10..<13].hex == "FF0371" && answer.suffix(5).hex == "0000019000")
    try card.reopen()
    #expect(try card.wired.send("80CA00C1") == "C1030000019000")
  }

  @Test func aMasterKeyIsDiversifiedWithTheCardsOwnData() throws {
    let card = try TestCard { $0.diversification = .kdf3 }
    let data = try Bytes(hex: card.wired.send("00CA00CF").dropLast(4))
    let mac = try SymmetricKey(.aes, Secret(defaultKey)).cmac([1, 0, 0, 0, 2, 0] + data)
    #expect(try [card.wired.open(), card.wired.open(key: mac)] == ["6300", "9000"])
  }

  @Test func scp02ChainsResponseMACsThroughErrors() throws {
    let card = try TestCard { ($0.secureChannel, $0.offersResponseMAC) = (.scp02, true) }
    let session = try card.wired.openSCP02(level: 0x10)
    var chain = session.lastMAC
    for (command, data, status) in [("80CA000100", "", "6A88"), ("80CA004200", "420400000000", "9000")] {
      let input = try Bytes(hex: command + prefixed(data) + status)
      chain = try session.key(0x02).retailMAC(input.padded(toBlocksOf: 8), iv: chain)
      #expect(try card.wired.raw(command) == data + chain.hex + status)
    }
  }

  @Test func aWholeLoadFileFitsInOneExtendedCommand() throws {
    let (card, badge) = try (TestCard(), loadFile("Badge", in: "Applets"))
    try card.wired.open(level: 0x33)
    #expect(try card.wired.send("80E60200", prefixed(badge.packageAID.description) + "00000000") == "009000")
    #expect(try card.wired.send("80E88000", TLV(0xC4, badge.loadData).bytes.hex) == "009000")
    #expect(try card.wired.install(badge) == "009000")
  }

  @Test(arguments: [VirtualCard.Profile.jcop3, .jcop4], [TransmissionProtocol.t0, .t1])
  func aModelOfARealCardHoldsABadge(profile: VirtualCard.Profile, link: TransmissionProtocol) throws {
    let card = try TestCard {
      $0 = profile
      $0.transmissionProtocol = link
    }
    let (host, badge) = try (card.wired, loadFile("Badge", in: "Applets"))
    #expect(try host.send("00CA0066").hasSuffix("2A864886FC6B0402559000"))
    #expect(try host.select("A00000015143525300") == "6A82")
    _ = try host.openSCP02(level: 0x00)
    #expect(try [host.load(badge), host.install(badge)] == ["009000", "009000"])
    #expect(try host.load(loadFile("Language")) == "6438" && card.diagnostic.contains("Java Card 3.0."))
  }
}

/// What a test needs of an SCP02 session under the default keys.
struct SCP02Session {
  let counter: Bytes
  var lastMAC = Bytes()

  func key(_ constant: UInt8) throws -> SymmetricKey {
    let data = [1, constant] + counter + Bytes(repeating: 0, count: 12)
    return try SymmetricKey(.des, Secret(SymmetricKey(.des, Secret(defaultKey)).encrypt(data, .cbc())))
  }
}

extension Terminal {
  /// Opens SCP02 at a level without C-MAC, so that commands can follow as they are.
  func openSCP02(level: UInt8) throws -> SCP02Session {
    let answer = try Bytes(hex: send("80500000", Bytes(1...8).hex))
    var session = SCP02Session(counter: Bytes(answer[12..<14]))
    let cryptogram = try session.key(0x82).cbcMAC((answer[12..<20] + Bytes(1...8)).padded(toBlocksOf: 8))
    session.lastMAC = try session.key(0x01).retailMAC(
      ([0x84, 0x82, level, 0, 16] + cryptogram).padded(toBlocksOf: 8))
    #expect(try send("8482\(level.hex)00", cryptogram.hex + session.lastMAC.hex) == "9000")
    return session
  }
}
