import ISO7816
import Scripting
import Support
import Testing

struct OptionTests {
  enum Cipher: String {
    case aes = "AES"
    case des = "DES"
    case ec = "EC"
  }

  static let force = Option.flag("force", "")
  static let out = Option.file("out", "").nonEmpty
  static let days = Option.number("days", "N", in: 1...3650, "")
  static let parameters = Option.hex("params", count: 0...2, "")
  static let version = Option.byte("version", in: 0x01...0x7F, "")
  static let domain = Option.aid("sd", "")
  static let cipher = Option.choice("type", among: [Cipher.aes, .des, .ec], "")
  static let scp = Option.choice("scp", among: [("02", 2), ("03", 3)], aliases: [("3", 3)], "")
  static let rows = Option.number("rows", "N", "").commaSeparated.repeating
  static let signature = Signature(
    "try", summary: "", options: [force, out, days, parameters, version, domain, cipher, scp, rows])

  private func invoke(_ line: String) throws -> Invocation {
    try Invocation(line.split(separator: " ").map(String.init), signature: Self.signature)
  }

  /// The error from reading `option` out of `line`, without the usage.
  private func problem<Value>(_ option: Option<Value>, in line: String) throws -> String {
    let error = try #require(throws: SeshellError.self) { try invoke(line).required(option) }
    #expect(error.code == .invalidInput)
    return error.message.replacing(" Usage: \(Self.signature.usage)", with: "")
  }

  @Test func valuesHaveTheirTypes() throws {
    let invocation = try invoke("--force --days=30 --params CAFE --version 1 --sd A000000151 --scp 3")
    #expect(invocation.has(Self.force))
    #expect(try invocation[Self.days] == 30)
    #expect(try invocation[Self.parameters] == [0xCA, 0xFE])
    #expect(try invocation[Self.version] == 1)
    #expect(try invocation[Self.domain] == AID(hex: "A000000151"))
    #expect(try invocation[Self.scp] == 3)
    #expect(try invocation[Self.out] == nil)
    #expect(try !invoke("").has(Self.force))
  }

  @Test(arguments: ["aes", "AES", "Aes"]) func aChoiceIsTakenInAnyCase(word: String) throws {
    #expect(try invoke("--type \(word)")[Self.cipher] == .aes)
  }

  @Test func onlyARepeatingOptionMayBeGivenTwice() throws {
    #expect(try invoke("--rows 1,2 --rows 7").all(Self.rows) == [[1, 2], [7]])
    #expect(try problem(Self.days, in: "--days 1 --days 2") == "--days is given twice.")
  }

  @Test func anErrorSaysWhatTheOptionTakesAndQuotesNoValue() throws {
    #expect(try problem(Self.days, in: "--days 4000") == "--days takes a whole number from 1 to 3650.")
    #expect(try problem(Self.rows, in: "--rows 1,secret") == "--rows takes a whole number.")
    #expect(try problem(Self.cipher, in: "--type secret") == "--type takes aes, des or ec.")
    #expect(try problem(Self.version, in: "--version 80") == "--version takes 01 to 7F, in hex.")
    #expect(try problem(Self.parameters, in: "--params C0FFEE") == "--params takes at most 2 bytes, not 3.")
    #expect(try problem(Self.domain, in: "--sd secret") == "--sd: Bad hex: character 1 is not 0-9 or A-F.")
    #expect(try problem(Self.out, in: "--out=") == "--out takes a value that is not empty.")
    #expect(try problem(Self.days, in: "--force") == "--days is missing.")
    #expect(try problem(Self.days, in: "--days --force") == "--days takes a value, N.")
    #expect(try problem(Self.force, in: "--force=secret") == "--force takes no value.")
  }

  @Test func helpAndCompletionComeFromTheOption() {
    #expect(Self.cipher.syntax.usage == "--type aes|des|ec")
    #expect(Self.rows.syntax.usage == "--rows N...")
    #expect(Self.force.syntax.usage == "--force")
    guard case .words(let words) = Self.scp.syntax.completion, case .paths = Self.out.syntax.completion else {
      Issue.record("A choice offers its words, and a file offers paths.")
      return
    }
    #expect(words == ["02", "03"])
  }
}
