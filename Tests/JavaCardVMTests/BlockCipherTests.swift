import Support
import Testing

@testable import JavaCardVM

struct BlockCipherTests {
  /// "Now is the time for all ", which FIPS 81 and ISO/IEC 9797-1 use in their examples.
  static let text = "4E6F77206973207468652074696D6520666F7220616C6C20"

  @Test(arguments: [Platform.generic, .jcop3, .jcop4])
  func desMatchesFIPS81(platform: Platform) throws {
    let card = try Toolbox(platform)
    try card.key(3, bits: 64, ["0123456789ABCDEF"])
    try card(.cipher, 5)
    try card(.start, 2)
    #expect(try card(.finish, Self.text) == "3FA40E8A984D48156A271787AB8883F9893D51EC4B563B53")
    try card(.cipher, 1)
    try card(.startWith, 1, "1234567890ABCDEF")
    #expect(try card(.finish, "E5C7CDDE872BF27C43E934008C389C0F683788499A7C05F6") == Self.text)
  }

  @Test(arguments: [Platform.generic, .jcop3, .jcop4])
  func macsMatchISO9797(platform: Platform) throws {
    let card = try Toolbox(platform)
    try card.key(3, bits: 64, ["0123456789ABCDEF"])
    try card.key(1, bits: 128, ["0123456789ABCDEFFEDCBA9876543210"], in: 2)
    let macs: [(Int, UInt8, String)] = [
      (2, 1, "70A30640CC76DD8B"), (5, 1, "10E1F0F1"), (6, 1, "10E1F0F108341B6D"), (48, 2, "A1C72E74EA3FA9B6"),
      (20, 2, "E9086230CA3BE796"), (19, 2, "E9086230"),
    ]
    for (algorithm, key, mac) in macs {
      try card(.signature, algorithm)
      try card(.start, 1, with: key)
      try card(.update, String(Self.text.prefix(22)))
      #expect(try card(.finish, String(Self.text.dropFirst(22))) == mac)
      try card(.start, 2, with: key)
      #expect(try card(.verify, Self.text, mac) == "0001")
      #expect(try card(.verify, Self.text, String(mac.dropLast(2))) == "0000")
    }
  }
}
