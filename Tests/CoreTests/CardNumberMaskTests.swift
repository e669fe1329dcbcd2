import Masking
import Support
import TestSupport
import Testing

struct CardNumberMaskTests {
  @Test(arguments: [
    ("700A5A0841111111111111119000", "700A5A0800000000000011119000"),
    ("5A08378282246310005F", "5A08000000000000005F"),
    ("5A06501800000009", "5A06000000000009"),
    ("570C5555555555554444D3012201", "570C0000000000004444D3012201"),
    ("9F6B0C378282246310005D3012201F", "9F6B0C000000000000005D3012201F"),
    ("56134234323432343234323432343234323432" + "5E41", "56134230303030303030303030303034323432" + "5E41"),
  ])
  func allButFourDigitsBecomeZeros(data: String, masked: String) throws {
    #expect(Redaction.maskingCardNumbers(in: try Bytes(hex: data)).hex == masked)
    #expect(!Redaction.holdsCardNumber(try Bytes(hex: masked)))
  }

  @Test func otherDataStaysAsItIs() throws {
    var generator = SeededGenerator(seed: 6)
    let near = [
      "5A084111111111111112", "5A094111111111111111AB", "5A0841111111", "570C5555555555554444A3012201",
    ]
    for data in try near.map(Bytes.init(hex:)) + (0..<300).map({ generator.bytes($0) }) {
      #expect(Redaction.maskingCardNumbers(in: data) == data)
    }
  }

  @Test(arguments: [
    "wallet check 4111 1111 1111 1111", "batch 2 4111111111111111 7", "decode tlv 5A084111111111111111",
    "decode qr hQVDUFYwMWETTwegAAAAVVVVWghBEREREREREQ==",
  ])
  func aTypedNumberIsFound(line: String) { #expect(Redaction.holdsCardNumber(typed: line)) }
}
