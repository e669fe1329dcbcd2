import Cryptography
import ISO7816
import Support
import TestSupport
import Testing

@testable import VirtualElement

struct SecureChannelTests {
  static let domainEntry = "08A000000151000000019E9000"

  @Test(arguments: [0x00, 0x01, 0x03, 0x11, 0x13, 0x33] as [UInt8], [16, 24, 32])
  func everyLevelAndKeySizeWorks(level: UInt8, size: Int) throws {
    let key = Bytes(1...UInt8(size))
    let card = try TestCard { $0.keys = [key, key, key] }
    let host = try card.wired
    #expect(try host.open(level: level, key: key) == "9000")
    #expect(try host.send("80CA0001") == "6A88")
    #expect(try host.send("80F28000", "4F00") == Self.domainEntry)
  }

  @Test func theHandshakeIsChecked() throws {
    let card = try TestCard()
    let host = try card.wired
    #expect(try host.send("80F28000", "4F00") == "6982")
    #expect(try host.raw("8482010010" + Bytes(repeating: 0, count: 16).hex) == "6985")
    #expect(try host.raw("805000000401020304") == "6700")
    #expect(try host.open(version: 0x20) == "6A88")
    #expect(try host.open(level: 0x31) == "6A86")
    #expect(try host.open(key: Bytes(1...16)) == "6300")
    #expect(try host.send("80F28000", "4F00") == "6982")
  }

  @Test(arguments: ["forged", "plain", "replayed", "selected", "reset"])
  func theChannelEndsWhenACommandIs(event: String) throws {
    let card = try TestCard()
    let host = try card.wired
    try host.open()
    var command = try host.wrapped("80F28000", "4F00").bytes
    #expect(try host.raw(command.hex) == Self.domainEntry)
    switch event {
    case "forged":
      command = try host.wrapped("80F28000", "4F00").bytes
      command[2] = 0x40
      #expect(try host.raw(command.hex) == "6982")
    case "plain": #expect(try host.raw("80CA006600") == "6982")
    case "replayed": #expect(try host.raw(command.hex) == "6982")
    case "selected": try host.raw("00A4040000")
    default: try host.transport.reset()
    }
    #expect(try host.send("80F28000", "4F00") == "6982")
    #expect(try host.open() == "9000")
  }

  @Test func eachInterfaceHasItsOwnChannel() throws {
    let card = try TestCard()
    try card.wired.open()
    #expect(try card.field.send("80F28000", "4F00") == "6982")
    try card.field.open(level: 0x33)
    #expect(try card.field.send("80F28000", "4F00") == Self.domainEntry)
    try card.field.transport.reset()
    #expect(try card.field.send("80F28000", "4F00") == "6982")
    #expect(try card.wired.send("80F28000", "4F00") == Self.domainEntry)
  }

  @Test(arguments: [0x01, 0x13, 0x33] as [UInt8]) func anAppletUsesTheDomainsChannel(level: UInt8) throws {
    let card = try TestCard()
    let host = try card.wired
    try host.provision("Library", "Probe")
    let secret = Bytes(1...32)
    let encrypted = try SymmetricKey(.aes, Secret(defaultKey)).encrypt(secret, .cbc()).hex
    try host.select(probeAID)
    #expect(try host.send("802A0000", encrypted) == "6985")
    #expect(try host.open(level: level) == "9000")
    #expect(try host.send("802A0000", encrypted) == (level | 0x80).hex + secret.hex + "9000")
    #expect(try host.send("802A0000", "00") == "6700")
    #expect(try host.raw("802A000010" + encrypted.prefix(32)) == "6982")
  }

  @Test func scp02CountsSessionsAndOffersNoResponseMAC() throws {
    let card = try TestCard { $0.secureChannel = .scp02 }
    func authenticate(level: String) throws -> String {
      let answer = try Bytes(hex: card.wired.raw("8050000008010203040506070800"))
      let base = try SymmetricKey(.des, Secret(defaultKey))
      let keys = try [0x82, 0x01].map {
        try SymmetricKey(
          .des, Secret(base.encrypt([1, $0] + answer[12..<14] + Bytes(repeating: 0, count: 12), .cbc())))
      }
      let command =
        try Bytes(hex: "8482\(level)0010")
        + keys[0].cbcMAC((answer[12..<20] + Bytes(1...8)).padded(toBlocksOf: 8))
      return try card.wired.raw((command + keys[1].retailMAC(command.padded(toBlocksOf: 8))).hex)
    }
    #expect(try authenticate(level: "11") == "6A86")
    #expect(try card.wired.raw("80CA00C100") == "C10200009000")
    #expect(try authenticate(level: "00") == "9000")
    #expect(try card.wired.raw("80F28000024F00") == Self.domainEntry)
    try card.reopen()
    #expect(try card.wired.raw("80CA00C100") == "C10200019000")
  }

  /// PUT KEY's data for three equal keys.
  private func keyData(
    _ version: String, _ key: Bytes, under dek: Bytes = defaultKey, withLength: Bool = true
  ) throws
    -> String
  {
    let new = try SymmetricKey(.aes, Secret(key))
    let block =
      try (withLength ? UInt8(key.count).hex : "") + SymmetricKey(.aes, Secret(dek)).wrap(new, .cbc()).hex
    return try version + String(repeating: "88" + prefixed(block) + "03" + new.checkValue().hex, count: 3)
  }

  @Test func putKeyAddsReplacesAndRetiresTheFactoryKeys() throws {
    let card = try TestCard()
    let (first, second, long) = (Bytes(1...16), Bytes(2...17), Bytes(1...24))
    var host: Terminal { get throws { try card.wired } }
    try host.open()
    #expect(try host.send("80D80081", keyData("01", first).dropLast(2) + "00") == "6982")
    #expect(try host.send("80D80081", keyData("FF", first)) == "6A80")
    #expect(try host.send("80D80581", keyData("01", first)) == "6A88")
    #expect(try host.send("00CA00E0") == "C00401FF8810C00402FF8810C00403FF88109000")
    let check = try SymmetricKey(.aes, Secret(first)).checkValue().hex
    #expect(
      try host.send("80D80081", keyData("01", first, withLength: false)) == "01" + check + check + check
        + "9000")
    #expect(try host.send("80D80081", keyData("01", second)) == "6A80")
    #expect(try host.open(version: 0xFF) == "6A88")
    #expect(try host.open(key: first) == "9000")
    #expect(try host.send("80D80181", keyData("02", long, under: first)) == "6A80")
    #expect(try host.send("80D80081", keyData("03", long, under: first)).hasSuffix("9000"))
    #expect(try host.send("80D80181", keyData("02", second, under: first)).hasSuffix("9000"))

    try card.reopen()
    #expect(try [host.open(key: first, version: 1), host.open(key: second)] == ["6A88", "9000"])
    #expect(try host.open(key: long, version: 3) == "9000")
    #expect(try [host.send("80E40000", "D20102"), host.send("80E40000", "D20103")] == ["009000", "009000"])
    #expect(try host.open(key: long) == "6A88")
  }
}
