import CardScript
import Cryptography
import Foundation
import GlobalPlatform
import ISO7816
import Keystore
import Scripting
import Support
import TestSupport
import Testing

private struct PlainCard: ScriptCard {
  let channel: CardChannel

  func permit(_ command: CommandAPDU) {}
  func openSecureChannel(level: SecurityLevel?) throws -> SecureChannel { try channel.openSecureChannel([]) }
}

@Suite struct ScriptTests {
  private let folder: TemporaryFolder
  private let keystore: Keystore
  private let card = ScriptedTransport([])

  init() throws {
    folder = try TemporaryFolder()
    keystore = Keystore(path: folder.path + "/k.db", cost: ScryptCost(n: 16, r: 1, p: 1)) { _ in Secret([1]) }
  }

  /// Runs a script and returns what it printed.
  @discardableResult
  private func run(_ source: String, answers: [String] = [], variables: [String: Value] = [:]) throws
    -> [String]
  {
    card.answers = answers
    let plain = PlainCard(channel: CardChannel(card))
    let interpreter = Interpreter(
      table: StatementTable(CardStatements { try $0(plain) }.all + ScriptStatements.all),
      functions: FunctionTable(keystore: keystore, randomness: .system, now: { Date() }, notice: { _ in }),
      variables: variables)
    try interpreter.run(Script(source, name: "s"))
    return interpreter.result.lines
  }

  @Test(arguments: [
    ("1 + 2 - 5", "-2"), ("0x01 + 0xaB", "01AB"), ("\"a${1 + 1}\" + 'b${c}'", "a2b${c}"),
    ("not 1 < 2 or 2 >= 2 and true", "true"), ("false and 1", "false"), ("slice(0x010203, 1)", "0203"),
    ("slice(0x010203, 1, 1)", "02"), ("len(utf8(\"é\"))", "2"), ("text(bytes(\"48 69\"))", "Hi"),
    ("uint(258, 3)", "000102"), ("number(0x0102) + number(\"10\")", "268"), ("pad(0x01, 4)", "01800000"),
    ("tlv(0x9F70, 0x07)", "9F700107"), ("find(0x84, 0x6F038401AA)", "AA"),
    ("has(0x85, 0x6F038401AA)", "false"),
    ("bcd(522, 3) + bcd('123')", "0005220123"), ("digits(0x0123FF)", "0123"), ("xor(0x0FF0, 0xFFFF)", "F00F"),
    ("dgi(0x0101, 0xAA)", "010101AA"), ("slice(dgi(0x0101, uint(0, 1) + random(254)), 2, 4)", "FF00FF00"),
    ("find_dgi(0x0202, 0x010101AA0202FF0001BB)", "BB"), ("unpad(0x01800000, 4)", "01"),
    ("slice('héllo', 1, 2)", "él"), ("len('é')", "1"),
    ("mask(0x0FF0, 0x3C3C)", "0C30"), ("nibbles('123') + nibbles('12D3')", "123F12D3"),
    ("base64(0x66)", "Zg=="),
    ("count(0x84, 0x6F038401AA8401BB)", "2"), ("find(0x84, 0x6F038401AA8401BB, 1)", "BB"),
    ("dol(0x9F02035A039F37029F4501, 0x9F0201055A01129F3703AABBCC)", "00000512FFFFAABB00"),
    ("money(0x000000000522, 0x0392)", "522 JPY"), ("money(0x000000000005)", "0.05"),
    // FIPS 180-4's examples, RFC 4231's second case and RFC 4493's first.
    ("slice(sha1(utf8('abc')), 0, 4)", "A9993E36"), ("slice(sha512(utf8('abc')), 0, 4)", "DDAF35A1"),
    ("slice(hmac(utf8('Jefe'), utf8('what do ya want for nothing?')), 0, 8)", "5BDCC146BF60754E"),
    ("cmac(test_key('aes', 0x2B7E151628AED2A6ABF7158809CF4F3C), 0x)", "BB1D6929E95937287FA37D129B756746"),
    // ISO/IEC 9797-1, annex B.
    (
      "cbc_mac(test_key('des', 0x0123456789ABCDEF0123456789ABCDEF), utf8('Now is the time for all '))",
      "70A30640CC76DD8B"
    ),
    (
      "retail_mac(test_key('des', 0x0123456789ABCDEFFEDCBA9876543210), utf8('Now is the time for all '))",
      "A1C72E74EA3FA9B6"
    ),
    ("slice(sha256(utf8(\"abc\")), 0, 4)", "BA7816BF"),
  ])
  func expressionsEvaluate(expression: String, expected: String) throws {
    #expect(try run("print ${\(expression)}") == [expected])
  }

  @Test func wordsCommentsAndBlocks() throws {
    let source = """
      print a#b "c;d" e\\ f\\
        'g' # a comment
      for i in range(9) {
        if i == 0 { print zero } else if i == 2 { break } else { print ${i} }
      }
      print done; exit; print never
      """
    #expect(try run(source) == ["a#b c;d e f g", "zero", "1", "done"])
  }

  @Test func answersAreCapturedAndStatusWordsExpected() throws {
    let source =
      "80 CA 00 66 00 --save first\napdu 80E20000 --data ${first} --le 00 --expect 6a8x\nprint ${first} ${sw}"
    #expect(try run(source, answers: ["AABB9000", "6A88"]) == ["AABB 6A88"])
    #expect(card.sent == ["80CA006600", "80E2000002AABB00"])
  }

  @Test func theFirstFailureStopsTheScriptAndSaysWhere() throws {
    let refusal = try #require(failure { try run("\n00B0000000\n00B0000100", answers: ["6A82", "9000"]) })
    #expect((refusal.code, refusal.statusWord) == (.cardRefused, 0x6A82))
    #expect(refusal.message.hasPrefix("s:2: "))
    #expect(card.sent.count == 1)
    #expect(errorCode { try run("00B0000000 --expect 6A82", answers: ["9000"]) } == .expectationFailed)
    #expect(
      failure { try run("expect 0x01 + 0x02 == 0x0103") }?.message
        == "s:1: Expected 0103, but found 0102. Command: expect (0x01 + 0x02) == 0x0103")
    #expect(failure { try run("expect false else \"Why.\"") }?.message == "s:1: Why.")
  }

  @Test(arguments: [
    "selcet A0", "apdu 00A4040002AA", "apdu 00B0000000 --exepct 9000", "00B0000000 --expect 90",
    "print ${nope}",
    "print ${nope(1)}", "print ${len()}", "if true { nope }", "print \"open", "break", "if true {", "}",
    "let 1 = 2",
    "secure", "secure open --level 02", "store 01 AA", "expect 1 ==", "${sw}", "let a = 1 2",
  ])
  func aMistakeIsFoundBeforeTheFirstAPDU(line: String) throws {
    let error = try #require(failure { try run("00B0000000\n" + line, answers: ["9000"]) })
    #expect(error.code == .invalidInput)
    #expect(error.message.hasPrefix("s:2: "))
    #expect(card.sent.isEmpty)
  }

  @Test(arguments: [
    "slice(0x01, 2)", "slice(0x01, 0, 0 - 1)", "find(0x84, 0x)", "text(0xFF)", "uint(256, 1)", "1 == 0x01",
    "9223372036854775807 + 1", "random(0)", "public(0x30)",
  ])
  func aBadValueIsAnErrorAndNoTrap(expression: String) {
    #expect(errorCode { try run("let a = \(expression)") } == .scriptFailed)
  }

  @Test func aValueNeverBecomesACommandOrAnOption() throws {
    let hostile = "x; 80E4000000 ${sw} \"\n--expect"
    #expect(try run("print ${v}", variables: ["v": .text(hostile)]) == [hostile])
    #expect(
      errorCode { try run("apdu 00B0000000 ${v} any", variables: ["v": .text("--expect")]) } == .invalidInput)
    #expect(errorCode { try run("export ${v}", variables: ["v": .text("a=b")]) } == .invalidInput)
    #expect(card.sent.isEmpty)
  }

  @Test func limitsAreRefusedQuickly() {
    for opening in ["(", "not ", "len(", "\"${"] {
      #expect(errorCode { try run("let a = " + String(repeating: opening, count: 50_000)) } == .invalidInput)
    }
    #expect(errorCode { try run(String(repeating: "if true {", count: 50_000)) } == .invalidInput)
    #expect(errorCode { try run("let a = 0x01; for i in range(99) { let a = a + a }") } == .scriptFailed)
  }

  @Test func keysWorkAsHandlesAndCannotBeShown() throws {
    // The key and block of FIPS 197, appendix C.1.
    try keystore.add(.symmetric(SymmetricKey(.aes, Secret(0..<16))), label: "k")
    let source = """
      expect encrypt(key("k"), 0x00112233445566778899AABBCCDDEEFF) == 0x69C4E0D86A7B0430D8CDB78070B4C55A
      let a = issuer_key("a"); let b = issuer_key("b")
      expect kcv(ecdh(a, public(b), 0x01)) == kcv(ecdh(b, public(a), 0x01))
      expect kcv(ecdh(a, public(b), 0x01)) != kcv(ecdh(b, public(a), 0x02))
      let certificate = certify("ca", public(a), "A", 1)
      expect verify(public(certificate), 0x01, sign(a, 0x01)) and not verify(public(b), 0x01, sign(a, 0x01))
      print ${subject(certificate)} ${distrust(certificate, "ca") == ""}
      """
    #expect(try run(source) == ["CN=A true"])
    for leak in ["print ${key(\"k\")}", "let a = hex(key(\"k\"))", "expect key(\"k\") == 0x00"] {
      #expect(errorCode { try run(leak) } == .scriptFailed)
    }
  }

  @Test func noiseEitherParsesOrIsRefusedAsBadInput() {
    var generator = SeededGenerator(seed: 4)
    let pieces = [
      "if ", "for ", "let ", "a", " ", "\n", "{", "}", "${", "\"", "'", "\\", "(", ")", "0x", "1", "=", ";",
      "#", "é", "else ",
    ]
    for _ in 0..<5000 {
      let source = (0..<8).compactMap { _ in pieces.randomElement(using: &generator) }.joined()
      #expect([nil, .invalidInput].contains(errorCode { try Script(source) }))
    }
  }

  @Test(arguments: [
    ["if true {", "print a", "", "# }", "} else {", "for n in [", "1,", "2", "] { print ${n} }", "}"],
    ["print a \\", "b \\", "c"], ["print a\\", "b"], ["let a = 1 + \\", "2"], ["if true {", "00A4", "}"],
    ["if true { print a }"], ["print \"a"], ["print a\\\\"], ["print a # \\"], ["if true {", "let = 1"], [""],
  ])
  func aPromptReadsOnToTheEndOfACommandAndNoFurther(lines: [String]) throws {
    var waiting = lines.dropFirst() + ["print next"]
    let source = try Script.completing(lines[0]) { waiting.popFirst() }
    #expect(source == lines.joined(separator: "\n"))
    #expect(waiting == ["print next"])
  }

  @Test func aFailureToReadOnIsPassedOn() {
    let code = errorCode { try Script.completing("if true {") { throw SeshellError(.invalidFile, "Gone.") } }
    #expect(code == .invalidFile)
  }
}
