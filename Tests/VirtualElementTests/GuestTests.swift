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

  @Test(arguments: ["21", "3F", "C0", "D1", "E0", "FE"])
  func aClassThatNamesNoChannelReachesTheBasicOne(cla: String) throws {
    let card = try makeCard()
    try card.wired.select(Self.guest)
    #expect(try card.wired.raw(cla + "06000000") == cla + "009000")
  }
}
