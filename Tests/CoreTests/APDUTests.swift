import ISO7816
import Support
import TestSupport
import Testing

@Suite struct APDUTests {
  @Test(
    arguments: [
      ("00A40400", 0, nil, false), ("00B0000000", 0, 256, false), ("00B0000005", 0, 5, false),
      ("00D6000002AABB", 2, nil, false), ("00A4040002AABB00", 2, 256, false),
      ("00B00000000000", 0, 65536, true),
      ("00D60000000002AABB", 2, nil, true), ("00D60000000002AABB0101", 2, 257, true),
    ] as [(String, Int, Int?, Bool)])
  func everyCaseParsesAndEncodesBack(hex: String, dataCount: Int, le: Int?, isExtended: Bool) throws {
    let command = try CommandAPDU(bytes: Bytes(hex: hex))
    #expect(command.data.count == dataCount)
    #expect(command.expectedLength == le)
    #expect(command.isExtended == isExtended)
    #expect(command.bytes.hex == hex)
  }

  @Test(arguments: ["", "00A404", "00A4040003AABB", "00A4040001AABBCC", "00A404000000", "00D60000000003AABB"])
  func aWrongLengthIsRefused(hex: String) {
    #expect(errorCode { try CommandAPDU(bytes: Bytes(hex: hex)) } == .invalidInput)
  }

  @Test func longDataTakesTheExtendedForm() throws {
    let command = try CommandAPDU(
      cla: 0, ins: 0xD6, data: Bytes(repeating: 1, count: 256), expectedLength: 256)
    #expect(command.bytes.prefix(7).hex == "00D60000000100")
    #expect(command.bytes.suffix(2).hex == "0100")
    #expect(
      errorCode { try CommandAPDU(cla: 0, ins: 0, data: Bytes(repeating: 0, count: 65536)) } == .invalidInput)
  }

  @Test func whateverParsesEncodesToTheSameBytes() {
    var generator = SeededGenerator(seed: 1)
    var parsed = 0
    for _ in 0..<5000 {
      let bytes = generator.bytes(Int.random(in: 0...12, using: &generator)).map { $0 & 3 }
      guard let command = try? CommandAPDU(bytes: bytes) else { continue }
      parsed += 1
      #expect(command.bytes == bytes)
    }
    #expect(parsed > 500)
  }

  @Test func statusWordsAreExplainedAndUnknownOnesKept() {
    #expect(StatusWord(0x63C2).meaning == "verification failed, tries left: 2")
    #expect(StatusWord(0x6100).meaning == "256 or more bytes are waiting")
    #expect(StatusWord(0x9ABC).description == "9ABC")
    #expect(StatusWord(0x6A84).refusal(of: "LOAD").code == .insufficientSpace)
  }

  @Test func anAIDHasFiveToSixteenBytes() throws {
    #expect(try AID(hex: "a0:00:00:01:51").description == "A000000151")
    #expect(errorCode { try AID([1, 2, 3, 4]) } == .invalidInput)
    #expect(errorCode { try AID(Bytes(repeating: 1, count: 17)) } == .invalidInput)
  }

  @Test func anATRGivesItsProtocolsAndHistoricalBytes() throws {
    #expect(try ATR([0x3B, 0x00]).contents().protocols == [0])
    // PC/SC part 3's form for a contactless card with no historical bytes.
    #expect(try ATR(Bytes(hex: "3B80800101")).contents().protocols == [0, 1])
    #expect(try ATR(Bytes(hex: "3B021450")).contents().historicalBytes == [0x14, 0x50])
    for bad in ["3B80800100", "3B05AA", "4400", "3B0000"] {
      #expect(errorCode { try ATR(Bytes(hex: bad)).contents() } == .invalidResponse)
    }
  }
}
