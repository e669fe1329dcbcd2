import Support
import Testing

@testable import Batch

struct RowFileTests {
  private static let wanted = ["holder", "staff_number"]
  private static let expected = [["Zoë, \"Z\"", "007"], ["B; €", "0042"]]

  private func read(_ bytes: Bytes) throws -> RowFile {
    try RowFile(contents: bytes, path: "rows.csv", wanted: Self.wanted) { _ in }
  }

  private func cells(_ bytes: Bytes) throws -> [[String]] {
    let file = try read(bytes)
    #expect(file.rows.allSatisfy { $0.flaw == nil })
    return try file.rows.map { row in
      try Self.wanted.map { row[try #require(file.index(of: $0))] ?? "absent" }
    }
  }

  @Test(arguments: [
    "holder,staff_number\n\"Zoë, \"\"Z\"\"\",007\nB; €,0042\n",
    "\u{FEFF}Holder;Staff Number\r\n\"Zoë, \"\"Z\"\"\";007\r\n\"B; €\";0042",
    " HOLDER \t Staff-Number\u{A0}\t\t\rZoë, \"Z\"\t007\t\t\r\t\t\rB; € \t 0042\r\u{1A}",
    "\"Staff\" list, 2026\nHolder\n,,\n,staff number,holder\n,007, \"Zoë, \"\"Z\"\"\" \n\n,0042,B; €\n",
    "```csv\nholder\tstaff_number\nZoë, \"Z\"\t007\nB; €\t0042\n```\n",
    "sep=|\nholder|staff_number\nZoë, \"Z\"|007\nHolder|Staff number\nB; €|0042\n",
    "# Staff\n{\"holder\":\"Zo\\u00EB, \\\"Z\\\"\",\"staff_number\":\"007\"}\n\n"
      + "{ \"x\": {\"a\": [1, \"}\"]}, \"Staff Number\": 0042, \"y\": null, \"holder\": \"B; €\" }\n",
  ])
  func rowsAsPeopleSaveThem(text: String) throws {
    #expect(try cells(Bytes(text.utf8)) == Self.expected)
    let units = text.drop { $0 == "\u{FEFF}" }.utf16
    #expect(try cells([0xFF, 0xFE] + units.flatMap { [UInt8($0 & 0xFF), UInt8($0 >> 8)] }) == Self.expected)
  }

  @Test func windows1252IsReadButNotWhenMixedWithUTF8() throws {
    let text =
      Bytes("holder\tstaff_number\nZo".utf8) + [0xEB] + ", \"Z\"\t007\nB; ".utf8 + [0x80] + "\t0042\n".utf8
    #expect(try cells(text) == Self.expected)
    #expect(throws: SeshellError.self) { try read(text + "é\t1\n".utf8) }
    #expect(throws: SeshellError.self) { try read(text + [0x81]) }
  }

  @Test func tooManyColumnsAreRefused() {
    let text = "holder,staff_number\n" + String(repeating: "a,", count: 2000)
    let error = #expect(throws: SeshellError.self) { try read(Bytes(text.utf8)) }
    #expect(error?.message.contains("1024 columns") == true)
  }

  @Test(arguments: [
    ("Anna,2\nholder,staff_number\nMia,4\n", 1, "above the header"),
    ("Holder 1,21,\nholder,staff_number,room\nMia,4,B2\n", 1, "above the header"),
    (",21,B1\nholder,staff_number,room\nMia,4,\n", 1, "above the header"),
    ("Anna,21,B1\nholder,staff_number,room\nMia,,B2\nTom,4,B3\n", 1, "above the header"),
    ("{\"holder\":1,\"staff_number\":1}\n/{\"holder\":2,\"staff_number\":2}\n", 2, "not a JSON object"),
    ("{\"holder\":1,\"staff_number\":1}\n/* x */ {\"holder\":2}\n", 2, "not a JSON object"),
    ("holder,staff_number,room\nB,2,\"\nC,3,\"\n", 2, "ditto"),
    ("holder,staff_number,room\nA,001001,B2\nB,0010", 3, "ends in the middle"),
  ])
  func aRowIsNeverLostOrCutInSilence(text: String, line: Int, cause: String) throws {
    let flawed = try read(Bytes(text.utf8)).rows.filter { $0.flaw != nil }
    #expect(flawed.map(\.line) == [line])
    #expect(flawed.first?.flaw?.text.contains(cause) == true)
  }

  @Test func aRowKeepsTheLineThatItStartsOn() throws {
    let file = try read(Bytes("holder,staff_number\r\n\"a\r\nb\",1\r\n\r\n\"c\"d,2\r\ne,3,4\r\n".utf8))
    #expect(file.rows.map(\.line) == [2, 5, 6])
    #expect(file.rows[0].cells.texts == ["a\nb", "1"])
    #expect(file.rows.map(\.flaw?.column) == [nil, 1, 3])
  }

  @Test(arguments: [
    ("", "empty"), ("holder,staff_number\n", "no rows"),
    ("holder,staff_numbr\na,1", "Did you mean `staff_numbr`"),
    ("holder,Holder,staff_number\na,b,1", "Two columns"),
    ("holder,staff_number\na,1\n\"b,2\n", "line 3 is never closed"),
    ("[{\"holder\": 1}]", "JSON list"), ("{\"holder\" 1}", "Line 1"), ("PK\u{3}\u{4}", "workbook"),
  ])
  func badFilesAreRefusedWithTheCause(text: String, cause: String) {
    let error = #expect(throws: SeshellError.self) { try read(Bytes(text.utf8)) }
    #expect(error?.message.contains(cause) == true)
  }
}
