import Support
import TestSupport
import Testing

@testable import Batch

struct JobTests {
  private let site: Site

  init() throws { site = try Site() }

  /// The line for each bad cell, without the file's name.
  private func faults(_ script: String, rows: String) throws -> [String] {
    let error = try #require(failure { try site.job(script, rows: rows) })
    #expect(error.code == .invalidFile)
    return error.details.map { $0.replacing("staff.csv: ", with: "") }
  }

  @Test func theColumnsAreTheVariablesThatTheScriptDoesNotSet() throws {
    let script = try site.script(
      """
      column room --default Lobby
      apdu 80CA000000 --save serial
      let label = holder + hex(serial + data + sw)
      print ${label} ${room} ${row} ${card}
      """)
    #expect(script.requiredColumns == ["holder"])
    #expect(script.optionalColumns == ["room"])
  }

  @Test func anEmptyCellGetsItsDefaultAndAFormulaLosesItsWrapping() throws {
    let job = try site.job(
      "column room --default Lobby\nprint ${number} ${room}", rows: "Number,Room\n=\"007\",\n8,B2\n")
    #expect(job.cells(of: 1) == ["007", "Lobby"])
    #expect(job.cells(of: 2) == ["8", "B2"])
  }

  @Test func everyBadCellIsNamedWithItsLineAndColumn() throws {
    let found = try faults(
      "column number --unique\nexpect len(holder) < 5 else \"Too long.\"\nprint ${number}",
      rows: "holder,number\nAnna,1\nMaximilian,2\nMia,1\nTom,1.23457E+15\n#REF!,5\n")
    #expect(
      found == [
        "line 3, column holder: Too long.",
        "line 4, column number: Line 2 has the same value, and the column is unique.",
        "line 5, column number: \(SpreadsheetDamage.scientificAdvice)",
        "line 6, column holder: \(SpreadsheetDamage.errorAdvice)",
      ])
  }

  @Test func aRowIsJudgedAlongItsOwnWayThroughTheScript() throws {
    let script = """
      if kind == "guest" { exit }
      if kind == "former" { fail "No card for them." }
      apdu 80DA0000 --data ${code}
      """
    let found = try faults(script, rows: "kind,code\nguest,xyz\nformer,01\nstaff,xyz\nstaff,02\n")
    #expect(
      found == [
        "line 3, column kind: No card for them.",
        "line 4, column code: --data: Bad hex: character 1 is not 0-9 or A-F.",
      ])
  }

  @Test(arguments: [
    "apdu 80CA000000\nif sw == 0x9000 { exit }\nexpect holder == \"\"",
    "apdu 80CA000000\nexpect text(data) == holder",
    "expect hex(random(4)) == holder\nprint",
    "expect card == holder\nprint",
  ])
  func whatTheCardOrChanceDecidesIsNoFaultOfARow(script: String) throws {
    #expect(try site.job(script, rows: "holder\nAnna\n").count == 1)
  }

  @Test func aFaultDoesNotShowASecretCell() throws {
    let found = try faults("expect pin == \"0\"\nprint", rows: "pin\n482913\n")
    #expect(found == ["line 2, column pin: Expected 0, but found ****."])
  }

  @Test func rowsThatAreAlikeGetANoticeInTheFrontsWords() throws {
    _ = try site.job("print ${holder}", rows: "holder\nAnna\nMia\nAnna\n")
    #expect(site.notices == ["Lines 2 and 4 are alike, and each gets a card. <declareUniqueColumn>"])
  }

  @Test func consentIsAskedOnceAndNotWhereTheLineGivesIt() throws {
    #expect(try site.script("burn\nburn").actionsNeedingConsent == ["`burn` (cannot be undone)"])
    #expect(try site.script("burn --agreed").actionsNeedingConsent == [])
  }

  @Test(arguments: [
    ("column holder --unique", "has no commands"),
    ("identity a\nidentity b", "stands once"),
    ("if true { identity a }", "stands once"),
    ("burn\nidentity a", "Move `burn` below it"),
    ("identity ${holder}", "Move the variable holder below it"),
    ("export pin=@-", "Standard input cannot"),
  ])
  func aScriptThatSuitsNoBatchIsRefused(source: String, cause: String) throws {
    let error = try #require(failure { try site.script(source) })
    #expect(error.message.contains(cause))
  }
}
