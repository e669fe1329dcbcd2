import ISO7816
import Support
import TestSupport
import Testing

@Suite struct TLVTests {
  @Test(arguments: [
    (127, "C47F"), (128, "C48180"), (255, "C481FF"), (256, "C4820100"), (65536, "C483010000"),
  ])
  func lengthsTakeTheirShortestForm(count: Int, head: String) throws {
    let object = TLV(0xC4, Bytes(repeating: 7, count: count))
    #expect(object.bytes.dropLast(count).hex == head)
    #expect(try TLV.parse(object.bytes) == [object])
  }

  @Test func findLooksInsideAndPassesOverBytesThatAreNotTLV() throws {
    let fci = try Bytes(hex: "00 6F0D 6502FFEE 8402AABB A5039F6500")
    #expect(TLV.find(0x84, in: fci) == [0xAA, 0xBB])
    #expect(TLV.find(0x9F65, in: fci) == [])
    #expect(TLV.find(0x4F, in: fci) == nil)
  }

  @Test(arguments: ["4F", "4F05AA", "4F80", "4F85AABBCCDDEE", "9F", "9F8181818101", "4F84FFFFFFFF"])
  func malformedObjectsAreRefused(hex: String) {
    #expect(errorCode { try TLV.parse(Bytes(hex: hex)) } == .invalidResponse)
  }

  @Test func nestingIsFollowedToItsLimitAndNoFurther() {
    func nested(_ depth: Int) -> Bytes {
      (1..<depth).reduce(TLV(0x80, [1]).bytes) { inner, _ in TLV(0x30, inner).bytes }
    }
    #expect(TLV.find(0x80, in: nested(32)) == [1])
    #expect(TLV.find(0x80, in: nested(33)) == nil)
  }

  @Test func whatParsesSurvivesARoundTrip() throws {
    var generator = SeededGenerator(seed: 2)
    for _ in 0..<3000 {
      let objects = TLV.parseLeading(generator.bytes(24).map { $0 & 0x9F }).objects
      #expect(try TLV.parse(objects.flatMap(\.bytes)) == objects)
    }
  }
}
