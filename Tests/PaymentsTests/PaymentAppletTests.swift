import CardScript
import Cryptography
import Payments
import Scripting
import SeshellKit
import TestSupport
import Testing
import VirtualElement

struct PaymentAppletTests {
  private static let profiles: [String: VirtualCard.Profile] = {
    var (small, withMAC) = (VirtualCard.Profile.jcop3, VirtualCard.Profile.jcop4)
    (small.transmissionProtocol, small.transientMemory, withMAC.offersResponseMAC) = (.t0, 256, true)
    return ["SCP03": .init(), "T=0 with little RAM": small, "SCP02 with R-MAC": withMAC]
  }()

  private func listed(_ rig: PaymentRig) throws -> String? {
    try object(0x4F, in: rig.field(PaymentRig.selectDirectory)[0])
  }

  @Test(arguments: profiles.keys.sorted()) func paysAndRotatesItsKeys(on profile: String) throws {
    let rig = try PaymentRig(profile: #require(Self.profiles[profile]))
    let card = try rig.issue(
      "Card", ["pan": "1234567890123456785", "name": String(repeating: "n", count: 26)])
    let before = try rig.tap(card, "5.22")
    #expect(before["holderVerification"] == "device" && before["lastFour"] == "6785")
    #expect(try rig.run(.maintain, on: card, ["rekey": "yes"])["issuerKey"] == "issuer-ac-2")
    let after = try rig.qr(card, "1")
    #expect(try CardTransaction(after.payload.bytes).counter == 2)
    _ = try rig.authorize(before.transaction)
    try rig.keystore.delete("issuer-ac")
    _ = try rig.authorize(after.payload.bytes)
  }

  @Test func theDirectoryShowsOnlyWhatIsPresented() throws {
    // Without a contactless registry every instance is in the field, so only the applets decide.
    let rig = try PaymentRig(profile: .jcop4)
    let cards = try ["A", "B"].map { try rig.issue($0) }
    #expect(try listed(rig) == nil)
    for card in cards {
      try rig { try $0.emulation.begin(card, detaching: false) }
      #expect(try listed(rig) == card.instances[0].instanceAID.hex)
      try rig { try $0.returnToManagement() }
      #expect(try listed(rig) == nil)
    }
    try rig { try $0.wired.enter(cards[0], authorizing: true) }
    try rig { try $0.returnToManagement() }
    #expect(
      try rig.field(PaymentRig.selectPayment, PaymentRig.initiate, "00B2010C00").dropFirst() == [
        "6985", "6985",
      ])

    let plastic = try rig.issue("C", ["activation": "always"])
    #expect(try listed(rig) == plastic.instances[0].instanceAID.hex)
    try rig { try $0.emulation.begin(cards[1], detaching: false) }
    #expect(
      try rig { try $0.emulation.tap(bundle: nil, fields: ["amount": "1", "currency": "EUR"]) }["outcome"]
        == "approved"
    )
    #expect(try listed(rig) == nil)
    #expect(
      failure { try rig { try $0.emulation.tap(bundle: nil, fields: ["amount": "1", "currency": "EUR"]) } }?
        .message
        .contains("not armed") == true)
    try rig { try $0.returnToManagement() }
    #expect(try listed(rig) == plastic.instances[0].instanceAID.hex)
  }

  @Test func theDirectoryComesWithTheFirstCardAndGoesWithTheLast() throws {
    let rig = try PaymentRig()
    let cards = try ["A", "B"].map { try rig.issue($0) }
    try rig { try $0.emulation.begin(cards[0], detaching: true) }
    try rig { try $0.credentials.delete(cards[0]) }
    #expect(try rig.field(PaymentRig.selectDirectory)[0].hasSuffix("9000") && listed(rig) == nil)
    #expect(try rig.tap(cards[1], "1")["outcome"] == "approved")
    try rig { try $0.credentials.delete(cards[1]) }
    #expect(try !rig.field(PaymentRig.selectDirectory)[0].hasSuffix("9000"))
  }

  @Test func anInterruptedFirstProvisioningLeavesNoDirectoryBehind() throws {
    let rig = try PaymentRig()
    func provision() throws -> Credential {
      try rig { try $0.credentials.provision(PaymentRig.configuration, name: "Card") }
    }
    rig.cutPower(after: 1000)
    let whole = try provision()
    let total = 1000 - rig.commandsLeft
    try rig { try $0.credentials.delete(whole) }
    var outcomes = Set<Bool>()
    for count in (total - 5)..<total {
      rig.cutPower(after: count)
      #expect(errorCode(provision) == .acquiredResourceRelinquished)
      rig.cutPower(after: nil)
      let isKept = try rig { try $0.credentials.recover() }[0].isInstalled
      #expect(try rig.field(PaymentRig.selectDirectory)[0].hasSuffix("9000") == isKept)
      for card in try rig({ try $0.credentials.list() }) { try rig { try $0.credentials.delete(card) } }
      outcomes.insert(isKept)
    }
    #expect(outcomes == [true, false])
  }

  @Test func anInterruptedSecondProvisioningKeepsTheDirectory() throws {
    let rig = try PaymentRig()
    let first = try rig.issue("First")
    for count in 1... {
      rig.cutPower(after: count)
      let isDone =
        errorCode { try rig { try $0.credentials.provision(PaymentRig.configuration, name: "Second") } }
        == nil
      rig.cutPower(after: nil)
      _ = try rig { try $0.credentials.recover() }
      for other in try rig({ try $0.credentials.list() }) where other.identifier != first.identifier {
        try rig { try $0.credentials.delete(other) }
      }
      #expect(try rig.field(PaymentRig.selectDirectory)[0].hasSuffix("9000"))
      if isDone { break }
    }
  }

  @Test func anInterruptedPersonalizationKeepsOneWholeAccount() throws {
    let rig = try PaymentRig()
    let card = try rig.issue()
    var seen: [String?] = []
    for count in 1...40 where seen.last != "1111" {
      rig.cutPower(after: count)
      _ = try? rig.run(.personalize, on: card, PaymentRig.account.merging(["pan": "4111111111111111"]) { $1 })
      rig.cutPower(after: nil)
      // The terminal verifies the cryptogram, so the number and the key belong together.
      seen.append(try rig.tap(card, "1")["lastFour"])
    }
    #expect(seen.count > 10 && seen.last == "1111" && seen.dropLast().allSatisfy { $0 == "3452" })
  }

  @Test func theCounterNeverRepeats() throws {
    let rig = try PaymentRig()
    let card = try rig.issue("Card", ["counter": "32766"])
    var counters = [try CardTransaction(rig.qr(card, "1").payload.bytes).counter]
    try rig { try $0.wired.enter(card, authorizing: true) }
    _ = try rig.send(PaymentRig.initiate)
    rig.cutPower(after: 1)
    #expect(errorCode { try rig.send(PaymentRig.generate(100)) } == .acquiredResourceRelinquished)
    rig.cutPower(after: nil)
    counters.append(try CardTransaction(rig.qr(card, "1").payload.bytes).counter)
    try rig.run(.personalize, on: card, PaymentRig.account)
    counters.append(try CardTransaction(rig.qr(card, "1").payload.bytes).counter)
    #expect(counters == [32767, 32769, 32770])

    try rig.run(.personalize, on: card, PaymentRig.account.merging(["counter": "65534"]) { $1 })
    #expect(try rig.tap(card, "1")["atc"] == "FFFF")
    #expect(failure { try rig.tap(card, "1") }?.message.contains("counter is used up") == true)
  }

  @Test func aDetachedArmingIsGoodForOnePaymentThroughAReset() throws {
    let rig = try PaymentRig()
    let card = try rig.issue()
    try rig { try $0.emulation.begin(card, detaching: true) }
    try rig.card.wired.reset()
    let answers = try rig.field(
      PaymentRig.selectPayment, PaymentRig.initiate, PaymentRig.generate(100), PaymentRig.initiate)
    #expect(try object(0x9F10, in: answers[2]) == "06011203A40000" && answers[3] == "6985")
  }

  @Test func limitsDeclineAndMaintenanceChangesThem() throws {
    let rig = try PaymentRig()
    let card = try rig.issue("Card", ["issuer-limit": "95.00", "holder_limit": "9.50"])
    #expect(try rig.tap(card, "9.50")["outcome"] == "approved")
    #expect(
      failure { try rig.tap(card, "9.51") }?.message.contains("9.51 EUR is over the holder's limit") == true)
    #expect(failure { try rig.tap(card, "95.01") }?.message.contains("over the issuer's limit") == true)
    let report = try rig.run(.maintain, on: card, ["holder-limit": "none"])
    #expect([report["issuerLimit"], report["holderLimit"], report["counter"]] == ["95.00", "none", "3"])
    #expect(try rig.tap(card, "95")["outcome"] == "approved")
  }

  @Test func verificationIsReportedOnlyAfterARealCheck() throws {
    let rig = try PaymentRig()
    let plastic = try rig.issue("Plastic", ["activation": "always"])
    func pass(_ cents: Int) throws -> String? {
      try object(
        0x9F10, in: rig.field(PaymentRig.selectPayment, PaymentRig.initiate, PaymentRig.generate(cents))[2])
    }
    #expect(try [pass(5000), pass(5001)] == ["06011203A00000", "06011203800800"])
    #expect(try rig.tap(plastic, "50.01")["holderVerification"] == "device")
    // The check is good for one arming, though the keystore stays unlocked.
    #expect(try !rig.keystore.takeUserVerification() && pass(5001) == "06011203800800")
    #expect(try rig.tap(rig.issue("No method", ["cvm": "none"]), "1")["holderVerification"] == "none")

    let unused = Keystore(path: rig.folder.path + "/new.db", cost: ScryptCost(n: 16, r: 1, p: 1)) { _ in
      Secret([1])
    }
    try unused.authenticateUser()
    #expect(!unused.takeUserVerification())
  }

  @Test func anArmingProofCannotBeUpgradedOrUsedTwice() throws {
    let rig = try PaymentRig()
    let card = try rig.issue()
    try rig { try $0.wired.enter(card) }
    guard case .symmetric(let master) = try rig.keystore.key("payment-device") else {
      throw CancellationError()
    }
    let salt = try Bytes(hex: rig.send("80CADF0100")).dropLast(2).suffix(16)
    let key = try SymmetricKey(.aes, Secret(master.cmac(Bytes(salt) + Bytes(card.instances[0].instanceAID))))
    func proof() throws -> String {
      try key.encrypt([0x03, 0x00] + Bytes(hex: rig.send("008400000E")).dropLast(2), .ecb).hex
    }
    #expect(try rig.send("805A030110" + proof()) == "6982")
    let arming = try "805A030010" + proof()
    #expect(try [rig.send(arming), rig.send(arming)] == ["9000", "6982"])
    _ = try rig.send(PaymentRig.initiate)
    #expect(try object(0x9F10, in: rig.send(PaymentRig.generate(100))) == "06011203A00000")
  }

  @Test(arguments: [("right", "9000", "40"), ("wrong", "6300", "00"), ("none", "", "00")])
  func approvesOnlyWithTheIssuersAnswer(arpc: String, status: String, cid: String) throws {
    let rig = try PaymentRig()
    let card = try rig.issue()
    try rig { try $0.wired.enter(card, authorizing: true) }
    var answer = try rig.authorize(Bytes(hex: rig.send("807A02000C000000000522097826011541 00")))
      .authenticationData
    if arpc == "wrong" { answer[0] ^= 1 }
    if arpc != "none" { #expect(try rig.send("0082000008" + answer.hex) == status) }
    let second = "80AE40001F3030" + String(repeating: "00", count: 30)
    #expect(try object(0x9F27, in: rig.send(second)) == cid && rig.send(second) == "6985")
  }

  @Test func refusesCommandsThatAreOutOfTurnOrMalformed() throws {
    let rig = try PaymentRig()
    let card = try rig.issue()
    try rig { try $0.wired.enter(card, authorizing: true) }
    let script = [
      (PaymentRig.generate(1), "6985"), ("00820000080000000000800000", "6985"), ("80A80000028301", "6700"),
      ("00B2020C00", "6A83"), ("00B2011400", "6A82"), ("80E28800037FFF00", "6982"), ("80CA9F1700", "6A88"),
      ("807A01000B000000000522097826011500", "6700"), ("807A02000C00000000052A09782601154100", "6A80"),
      (PaymentRig.initiate, "9000"), ("80AE8000010000", "6700"), (PaymentRig.generate(1, type: "90"), "6A86"),
    ]
    #expect(try script.map { try String(rig.send($0.0).suffix(4)) } == script.map(\.1))
    // A terminal that asks for a decline gets one.
    #expect(try object(0x9F27, in: rig.send(PaymentRig.generate(1, type: "00"))) == "00")
    #expect(try rig.send("80CA9F3600") == "9F360200019000")
  }

  @Test(arguments: [
    ("store 8000 ${random(16)} --last", 0x6982), ("store 9000 000000 --last", 0x6985),
    ("store 7003 01; store 8000 ${random(16)} --encrypt; store 9000 000000 --last", 0x6A80),
    ("store 7003 01; store 8000 ${random(16)} --encrypt --last", 0x6A80), ("store 7001 00 --last", 0x6A80),
    ("store 0101 70045A01118C --last", 0x6A80), ("store 0101 700A5A01118C039F02068D00 --last", 0x6A80),
    ("store 0202 00 --last", 0x6A88),
  ])
  func aBadSequenceChangesNothing(_ source: String, status: UInt16) throws {
    let rig = try PaymentRig()
    let card = try rig.issue()
    let error = try rig { core in
      try core.wired.enter(card)
      let interpreter = Interpreter(
        table: StatementTable(CardStatements { try $0(core.wired.scriptCard()) }.all),
        functions: FunctionTable(
          keystore: rig.keystore, randomness: .system, now: { PaymentRig.date }, notice: { _ in }))
      return failure { try interpreter.run(Script("secure open; " + source)) }
    }
    #expect(error?.statusWord == status)
    #expect(try rig.tap(card, "1")["outcome"] == "approved")
  }
}
