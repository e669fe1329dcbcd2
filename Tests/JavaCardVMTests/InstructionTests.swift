import CAPFile
import ISO7816
import Support
import TestSupport
import Testing

@testable import JavaCardVM

struct InstructionTests {
  /// Bytecode that the converter seldom or never emits, with the short that the specification has it return.
  /// Constants: 0 a class, 1 to 3 its reference, short and int fields, 4 and 5 a static reference and short.
  static let programs: [(code: String, result: Int)] =
    [
      ("00 04 05 3B 78", 1),  // nop, pop
      ("04 05 06 3C 78", 1),  // pop2
      ("04 05 3E \(digits(4))", 1212),  // dup2
      ("04 05 06 3F13 \(digits(4))", 3123),  // dup_x
      ("04 05 06 3F23 \(digits(5))", 23123),
      ("04 05 06 3F20 \(digits(5))", 12323),
      ("04 05 06 4012 \(digits(3))", 312),  // swap_x
      ("04 05 06 4021 \(digits(3))", 231),
      ("04 05 06 07 4022 \(digits(4))", 3412),
      ("06 710004 78 2B 05 45 7200", 6),  // jsr, ret
      ("09 0A 42 0B 42 0C 42 0D 42 0E 42 0F 42 5E 78", 14),  // iconst
      ("12FE 13FF00 42 1400010003 42 5E 78", -255),  // bipush, sipush, iipush
      ("1100FF 5B 78", -1),  // s2b
      ("02 1011 51 78", 0x7FFF),  // sushr works on 32 bits
      ("118000 02 47 78", -32768),  // sdiv overflows
      ("04 2F 05 30 06 31 07 32 08 2904 1C 1D 1E 1F 1604 \(digits(5))", 12345),  // short locals
      ("0B 33 0C 35 0D 2A04 20 22 42 1704 42 5E 78", 6),  // int locals
      ("0B 34 0C 36 5A01FE 97030100 21 23 42 5E 78", 257),
      ("04 2F 9600FF00 1C 78", -255),  // sinc_w
      ("01 2B 18 2C 19 2D 1A 2E 1B 2804 1504 6604 03 78 04 78", 1),  // reference locals
      ("8F0000 2B 18 18 B10001 18 A90001 18 6804 03 78 04 78", 1),  // wide fields
      ("8F0000 2B 18 110180 B20002 18 AA0002 78", -128),
      ("8F0000 2B 18 110180 B30002 18 AB0002 78", 0x180),
      ("8F0000 2B 18 1400050007 B40003 18 AC0003 41 78", 12),
      ("8F0000 2B 18 B501 AD01 1080 B602 AE02 110101 B702 AF02 41 78", 129),  // fields of this
      ("8F0000 2B 1400050007 B803 B003 41 78", 12),
      ("8F0000 2B 18 10FE 8802 18 8402 18 0D 8A03 18 8603 5E 41 78", 1),
      ("06 900B 7F0004 7B0004 92 78", 3),  // a static reference
      ("A80005 03 78 04 78", 1),  // goto_w
    ] + branches

  /// Every conditional branch in both widths, with 1 as the result if it is taken.
  private static var branches: [(code: String, result: Int)] {
    let conditions: [(Int, Int) -> Bool] = [(==), (!=), (<), (>=), (>), (<=)]
    var cases: [(operands: String, opcode: Int, isTaken: Bool)] = []
    for (index, holds) in conditions.enumerated() {
      for value in -1...1 {
        let push = UInt8(3 + value).hex
        cases.append((push, 0x60 + index, holds(value, 0)))
        cases.append((push + "03", 0x6A + index, holds(value, 0)))
      }
    }
    for (push, isNull) in [("01", true), ("8F0000", false)] {
      cases += [
        (push, 0x66, isNull), (push, 0x67, !isNull), (push + "01", 0x68, isNull),
        (push + "01", 0x69, !isNull),
      ]
    }
    return cases.flatMap { operands, opcode, isTaken in
      ["\(UInt8(opcode).hex)04", "\(UInt8(opcode + 0x38).hex)0005"].map {
        ("\(operands) \($0) 03 78 04 78", isTaken ? 1 : 0)
      }
    }
  }

  /// Code that returns the top `count` words as the decimal digits of one number.
  private static func digits(_ count: Int) -> String {
    let stores = (0..<count).reversed().map { "29" + UInt8($0).hex }
    return stores.joined() + "03" + (0..<count).map { "100A45 16" + UInt8($0).hex + "41" }.joined() + "78"
  }

  /// Runs `code` as a static method with eight local variables.
  static func run(_ code: Bytes, observer: ((Opcode) -> Void)? = nil) throws -> Slot {
    let bench = try Bench()
    let file = try CAPFile.assembled(from: [
      .header: Bytes(hex: "DECAFFED 0102 01 0001 05F000000001"),
      .imports: Bytes(hex: "01 0001 07A0000000620001"),
      .classes: Bytes(hex: "00 8000 04 0001 0000 0000"), .method: [0, 0x0F, 0x08] + code,
      .staticField: Bytes(hex: "0004 0001 0000 0002 0000"), .referenceLocation: [0, 0, 0, 0],
      .constantPool: Bytes(hex: "0006 01000000 02000000 02000001 02000002 05000000 05000002"),
    ])
    try bench.machine.load(file)
    bench.machine.observer = observer
    bench.machine.stepLimit = 2000
    return try bench.machine.enter(Owner(context: 1, applet: 1), .init()) {
      try bench.machine.call(bench.machine.packages[0].method(at: 1))
    }
  }

  @Test func everyOpcodeGivesTheAnswerOfJavaOrOfTheSpecification() throws {
    var reached: Set<Opcode> = []
    let bench = try Bench("Language")
    bench.machine.observer = { reached.insert($0) }
    let table = try String(textFile: Fixtures.root + "/Tests/Applets/Language/expected.txt", limit: 1 << 20)
    for line in table.split(separator: "\n") {
      let words = line.split(separator: " ")
      for (which, expected) in words.dropFirst(2).enumerated() {
        let answer = try bench.send("8000\(UInt8(which).hex)00", data: Bytes(hex: words[0] + words[1]))
        #expect(answer == expected + "9000", "Case \(which) of \(words[0]) and \(words[1])")
      }
    }
    for (code, result) in Self.programs {
      #expect(try Self.run(Bytes(hex: code)) { reached.insert($0) }.short() == result, "\(code)")
    }
    let library = try Bench("Library", "Probe", "Client")
    library.machine.observer = { reached.insert($0) }
    #expect(try library.send("80000200") == "00059000")
    #expect(Opcode.allCases.count == 185)
    #expect(Opcode.allCases.filter { !reached.contains($0) } == [])
  }

  @Test(arguments: [
    ("04 92 78", "wrong type"),  // a number as a reference
    ("01 04 41 78", "wrong type"),  // a reference as a number
    ("1C 78", "wrong type"),  // an unset local variable
    ("04 900B 03 26 78", "wrong type"),  // a byte array as a short array
    ("04 900C 8502 78", "wrong type"),  // an array as an instance
    ("8F0000 93", "wrong type"),  // throwing what is not throwable
    ("04 2F 7200", "wrong type"),  // returning to a number
    ("8F0000 04 8901 7A", "wrong kind of constant"),  // a number into a reference field
    ("8F0000 8302 77", "wrong kind of constant"),  // a reference out of a number field
    ("8F0000 0B 8A01 7A", "wrong kind of constant"),
    ("04 810004 7A", "wrong kind of constant"),
    ("7B0005 77", "wrong kind of constant"),
    ("7E0005 79", "wrong kind of constant"),  // an int past the end of the static fields
    ("8D0063", "wrong kind of constant"),
    ("3B", "stack is empty"), ("1608", "out of range"), ("70C0", "left the code"), ("00", "left the code"),
    ("B9", "no opcode"), ("04 3F00", "impossible operand"), ("7000", "step limit"),
    ("0B 3E 3F40 3F40 70FC", "stack overflowed"),
  ])
  func wrongBytecodeIsStoppedByName(code: String, reason: String) throws {
    let fault = #expect(throws: Fault.self) { try Self.run(Bytes(hex: code)) }
    #expect(fault?.reason.contains(reason) == true)
  }

  @Test func changingTheBytecodeChangesTheAnswer() throws {
    #expect(try Bench("Echo").send("80120000") == "12349000")
    let changed = try testPackage("Echo").changing(.method) { code in
      let constant = try #require(code.firstRange(of: [0x11, 0x12, 0x34]))
      code[constant.upperBound - 1] = 0x99
    }
    let bench = try Bench()
    try bench.machine.load(changed)
    try bench.install(changed)
    try bench.select(changed.appletAIDs[0])
    #expect(try bench.send("80120000") == "12999000")
  }
}
