import CAPFile
import Foundation
import ISO7816
import JavaCardVM
import Support
import TestSupport
import Testing

@testable import VirtualElement

/// Faulty's state is its two balances and a journal of four bytes.
struct InspectionTests {
  private static let faulty = "F053455354140001"
  private static let untouched = "00640000000000009000"

  let card: TestCard
  private var snapshot: String { card.folder.path + "/snapshots/saved" }

  init() throws {
    card = try TestCard()
    try card.wired.provision("Library", "Faulty")
    try card.wired.select(Self.faulty)
  }

  private func state() throws -> String {
    try card.wired.select(Self.faulty)
    return try card.wired.send("80000000")
  }

  @Test(arguments: [
    ("80200A00", 1, untouched), ("80200A00", 2, "005A0000000000009000"),  // two plain writes
    ("80220A00", 1, untouched), ("80220A00", 2, untouched), ("80220A00", 3, untouched),  // and the commit
    ("80240700", 1, "00640000070700009000"),  // a non-atomic fill is torn
    ("80260700", 1, untouched),  // an atomic copy is not
  ])
  func aPowerCutLeavesWhatACardWouldKeep(command: String, write: Int, expected: String) throws {
    try card.element.cutPower(atWrite: write)
    #expect(errorCode { try card.wired.raw(command) } == .powerCut)
    // Nothing but the issuer domain is selected after a power-up.
    #expect(try card.wired.raw("80000000") == "6D00" && card.element.writesUntilPowerCut() == nil)
    #expect(try state() == expected)
    try card.reopen()
    #expect(try state() == expected)
  }

  @Test func theCountRunsOverCommandsAndOutlivesTheProcess() throws {
    try card.element.cutPower(atWrite: 5)
    #expect(try card.wired.raw("80220A00") == "9000" && state() == "005A000A000000009000")
    try card.reopen()
    #expect(try card.element.writesUntilPowerCut() == 2 && card.wired.select(Self.faulty) == "9000")
    #expect(errorCode { try card.wired.raw("80200A00") } == .powerCut)
    #expect(try state() == "0050000A000000009000")
  }

  @Test func loadingInstallingAndDeletingAreWholeOrNothingAtEveryWrite() throws {
    let (host, probe) = try (card.wired, loadFile("Probe"))
    let steps: [() throws -> String] = [
      { try host.load(probe) }, { try host.install(probe) },
      { try host.send("80E40080", "4F07F0534553540400") },
    ]
    func content() throws -> [String] {
      try host.select("")
      try host.open()
      return try [host.freeMemory(), host.send("80F24002", "4F00"), host.send("80F22002", "4F00")]
    }
    for step in steps {
      let before = try content()
      var write = 0
      repeat {
        #expect(try content() == before)
        write += 1
        try card.element.cutPower(atWrite: write)
      } while errorCode(step) == .powerCut
      try card.element.cutPower(atWrite: nil)
      #expect(try write > 1 && content() != before)
    }
  }

  @Test func aPowerCutGivesNoPINTryBack() throws {
    let host = try card.wired
    try host.provision("Probe")
    try host.select(probeAID)
    try host.send("801C0000", "01020304")
    try card.element.cutPower(atWrite: 2)
    #expect(errorCode { try host.send("801C0100", "01020304") } == .powerCut)
    #expect(try [host.select(probeAID), host.send("801C0200")] == ["9000", "00029000"])
  }

  @Test func aSnapshotBringsBackObjectsContentAndKeys() throws {
    try card.wired.send("80220A00")
    try card.element.cutPower(atWrite: 1000)
    try card.element.saveSnapshot(to: snapshot)
    try card.wired.send("80220A00")
    try card.wired.provision("Echo")
    for _ in 0..<2 {
      try card.element.restore(snapshot: snapshot)
      #expect(try card.wired.select(echoAID) == "6A82" && card.wired.open() == "9000")
      #expect(try state() == "005A000A000000009000" && card.element.writesUntilPowerCut() == nil)
      try card.wired.send("80220A00")
    }
    #expect(Files.names(in: Files.parent(of: snapshot)) == ["saved"])
    #expect(try FileManager.default.attributesOfItem(atPath: snapshot)[.posixPermissions] as? Int == 0o600)
  }

  @Test func aSnapshotReplacesADamagedCardOrOneOfAnotherProfile() throws {
    try card.element.saveSnapshot(to: snapshot)
    let other = try TestCard { $0.transmissionProtocol = .t0 }
    try other.element.restore(snapshot: snapshot)
    #expect(
      try other.wired.transport.transmissionProtocol == .t1 && other.wired.select(Self.faulty) == "9000")
    card.close()
    for suffix in ["", "-wal"] { try Data("rubbish".utf8).write(to: URL(filePath: card.path + suffix)) }
    try VirtualCard.restore(snapshot: snapshot, to: card.path, name: "virtual")
    try card.reopen()
    #expect(try state() == Self.untouched)
  }

  @Test(arguments: [0, 100, 20_000]) func aDamagedSnapshotChangesNothing(length: Int) throws {
    try card.element.saveSnapshot(to: snapshot)
    try Data(Files.read(snapshot, limit: 1 << 24).prefix(length)).write(to: URL(filePath: snapshot))
    try card.wired.send("80220A00")
    #expect(errorCode { try card.element.restore(snapshot: snapshot) } == .invalidFile)
    #expect(try state() == "005A000A000000009000")
  }

  @Test func memoryIsAccountedForToTheByte() throws {
    try card.wired.send("80280000")
    try card.wired.provision("Rules")
    let usage = try card.element.memoryUsage()
    // The applet with three cells, its journal, and its AID object with eight bytes; each has a header.
    let own = usage.applets[0].share
    #expect(usage.applets[0].aid.description == Self.faulty)
    #expect(own.objects == 4 && own.persistent == 6 + 4 + 2 + 8 + 4 * 8 && own.clearOnReset == 0)
    #expect(
      usage.applets[1].share.clearOnDeselect == 1 + 2 && usage.applets[1].share.clearOnReset >= 64 + 1 + 1)
    #expect(usage.unreachable.objects == 1 && usage.unreachable.persistent == 2 + 8)
    #expect(try usage.packages[1].code == loadFile("Faulty").loadData.count)
    let shares =
      usage.applets.map(\.share) + usage.packages.map(\.statics) + [usage.system, usage.unreachable]
    let persistent = shares.map(\.persistent) + usage.packages.map(\.code)
    #expect(persistent.reduce(usage.free.persistent, +) == usage.capacity.persistent)
    #expect(
      shares.map { $0.clearOnReset + $0.clearOnDeselect }.reduce(usage.free.transient, +)
        == usage.capacity.transient)
  }

  @Test func aClosedCardIsOneFile() throws {
    card.close()
    #expect(Files.names(in: card.folder.path) == ["card.db"])
  }

  @Test func theLockHoldsWhileItsFileComesAndGoes() throws {
    let (path, marker) = (card.folder.path + "/other", card.folder.path + "/held")
    DispatchQueue.concurrentPerform(iterations: 4) { _ in
      for _ in 0..<100 {
        let lock = try? CardLock(path: path, name: "other", wait: 600)
        #expect(lock != nil && mkdir(marker, 0o700) == 0 && rmdir(marker) == 0)
        withExtendedLifetime(lock) {}
      }
    }
  }
}
