import ISO7816
import JavaCardVM
import Support
import Testing

@testable import VirtualElement

/// What the runtime owes the applet in Tests/Applets/Guest.
struct GuestTests {
  private static let guest = "F053455354540001"

  /// Its free memory fits in a short.
  private func makeCard(_ transmissionProtocol: TransmissionProtocol = .t1) throws -> TestCard {
    let card = try TestCard {
      ($0.persistentMemory, $0.transmissionProtocol) = (30_000, transmissionProtocol)
    }
    try card.wired.provision("Steward", "Guest")
    return card
  }

  @Test func anAppletCanBeCalledBackOnceItHasRegistered() throws {
    let card = try makeCard()
    try card.wired.select(Self.guest)
    #expect(try card.wired.send("80020000") == "12349000")
  }

  @Test func deletionIsGrantedAfterInstallSelectAndDeselect() throws {
    let card = try makeCard()
    let usage = try card.element.memoryUsage()
    #expect(usage.unreachable.objects == 0)
    #expect(try card.wired.select(Self.guest) == UInt16(usage.free.persistent).hex + "9000")
    try card.wired.select("")
    #expect(try card.element.memoryUsage().free == usage.free)
  }

  @Test func underT0AnExtendedAppletMayAnswerDataWithAsMuchAsItLikes() throws {
    let card = try makeCard(.t0)
    try card.wired.select(Self.guest)
    #expect(try card.wired.send("80040000", "AA") == "7FFF9000")
  }

  @Test(arguments: [TransmissionProtocol.t0, .t1])
  func anAppletMayReceiveTheHandshakeBeforeItsSecureChannelDoes(link: TransmissionProtocol) throws {
    let card = try makeCard(link)
    let host = try card.wired
    try host.select(Self.guest)
    #expect(try host.open(key: Bytes(1...16)) == "6300")
    #expect(try host.open(level: 0x00) == "9000")
    #expect(try host.send("800E0000") == "FF809000")
  }

  @Test func aDomainForwardsNoAnswerOfAnAppletThatFailed() throws {
    let card = try makeCard()
    let host = try card.wired
    #expect(try host.send("80E62000", fields("", "", Self.guest, "", "", "")) == "009000")
    #expect(try host.send("80E28100", "01") == "6F00")
  }

  @Test(arguments: [(VirtualCard.Profile(), 4096), (.jcop3, 32767), (.jcop4, 5120)])
  func theCommitBufferAndTheVersionAreThoseOfTheModel(model: VirtualCard.Profile, capacity: Int) throws {
    let card = try TestCard { profile in
      profile = model
      profile.secureChannel = .scp03
      profile.usesPseudoRandomChallenge = false
    }
    let host = try card.wired
    try host.provision("Steward", "Guest")
    try host.select(Self.guest)
    #expect(try host.send("800A0000") == "03009000")
    #expect(try host.send("80080000") == UInt16(capacity).hex + "9000")
    let writesThatFit = UInt16(capacity / 2)
    #expect(try host.send("800C" + writesThatFit.hex) == UInt16(capacity % 2).hex + "9000")
    #expect(try host.send("800C" + (writesThatFit + 1).hex) == "6F00")
    #expect(card.diagnostic.contains("TransactionException with reason 0003"))
  }

  @Test(arguments: ["21", "3F", "C0", "D1", "E0", "FE"])
  func aClassThatNamesNoChannelReachesTheBasicOne(cla: String) throws {
    let card = try makeCard()
    try card.wired.select(Self.guest)
    #expect(try card.wired.raw(cla + "06000000") == cla + "009000")
  }
}
