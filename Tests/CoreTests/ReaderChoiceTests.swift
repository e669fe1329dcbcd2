import ISO7816
import PCSC
import Support
import TestSupport
import Testing

@Suite struct ReaderChoiceTests {
  private let readers = [
    Reader(name: "Desk 00", atr: nil), Reader(name: "Desk 00 PICC", atr: ATR([0x3B, 0])),
    Reader(name: "Door 3700", atr: nil),
  ]

  @Test(arguments: [(nil, 1), ("Desk 00", 0), ("picc", 1), ("2", 2), ("3700", 2)] as [(String?, Int)])
  func aReaderIsFoundByNamePartOrIndex(wanted: String?, index: Int) throws {
    #expect(try Reader.choose(wanted, among: readers).name == readers[index].name)
  }

  @Test func nothingIsGuessed() {
    #expect(errorCode { try Reader.choose("desk", among: readers) } == .invalidInput)
    #expect(errorCode { try Reader.choose(nil, among: [readers[1], readers[1]]) } == .invalidInput)
    #expect(errorCode { try Reader.choose("3", among: readers) } == .noReader)
    #expect(errorCode { try Reader.choose(nil, among: []) } == .noReader)
    #expect(errorCode { try Reader.choose(nil, among: [readers[0]]) } == .noCard)
  }
}
