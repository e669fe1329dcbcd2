import Masking
import Support
import TestSupport
import Testing
import VPCD

@Suite struct TextTests {
  @Test(arguments: ["00a4FF", "00 A4 ff", "00:a4:FF", "0x00, 0xA4,0XFF", " 00A4\n\tFF "])
  func hexReadsAsPeoplePasteIt(text: String) throws {
    #expect(try Bytes(hex: text) == [0x00, 0xA4, 0xFF])
  }

  @Test(arguments: ["0A4", "0 A4", "CAFEZZ", "CAFE１２", "1x00"])
  func badHexIsRefusedWithoutBeingQuoted(text: String) throws {
    let error = try #require(failure { try Bytes(hex: text) })
    #expect(error.code == .invalidInput)
    #expect(!error.message.contains(text))
  }

  @Test func savedTextReadsLikeCleanText() throws {
    let saved = "a é\r\nb\rc"
    let little = saved.utf16.flatMap { $0.bigEndianBytes(2).reversed() }
    let big = saved.utf16.flatMap { $0.bigEndianBytes(2) }
    for bytes in [[0xEF, 0xBB, 0xBF] + saved.utf8, [0xFF, 0xFE] + little, [0xFE, 0xFF] + big, little, big] {
      #expect(try String(fileContents: bytes, name: "f") == "a é\nb\nc")
    }
    #expect(errorCode { try String(fileContents: [0x61, 0xE9, 0x62], name: "f") } == .invalidFile)
  }

  @Test func anEndlessFileIsRefusedAtTheLimit() {
    #expect(errorCode { try Files.read("/dev/zero", limit: 100_000) } == .invalidFile)
  }

  @Test func escapeCodesAreSpelledOut() {
    #expect("é\u{1B}[2J\u{9B}\u{202E}".printable == #"é\u{1B}[2J\u{9B}\u{202E}"#)
  }

  @Test(arguments: [
    ("0020008004" + "31323334", "00200080 [masked]"), ("84D8018102AABB", "84D80181 [masked]"),
    ("80E2680002AABB", "80E26800 [masked]"), ("80E2080002AABB", "80E2080002AABB"),
  ])
  func tracesMaskSecrets(command: String, shown: String) throws {
    #expect(Redaction.text(ofCommand: try Bytes(hex: command)) == shown)
  }

  @Test func anEndpointIsAHostAndAPort() throws {
    #expect(try Endpoint("[::1]:35963").host == "::1")
    for bad in ["localhost", ":1", "a:0", "a:65536"] {
      #expect(errorCode { try Endpoint(bad) } == .invalidInput)
    }
  }
}
