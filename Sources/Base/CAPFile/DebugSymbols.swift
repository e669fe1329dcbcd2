import Support

/// The names and lines in a Debug component (Java Card VM specification, 6.15). A card is never sent them.
package struct DebugSymbols: Sendable {
  private struct Method {
    /// With its class, such as `org.example.Purse.debit`.
    let name: String
    let source: String
    /// Where its bytecode lies in the Method component.
    let code: Range<Int>
    /// Each line's first and last instruction, from the start of `code`.
    let lines: [(first: Int, last: Int, number: Int)]
  }

  /// By offset in the Class component.
  private var classNames: [Int: String] = [:]
  private var methods: [Method] = []

  /// `nil` if the file has no Debug component. Throws `invalidFile` for a malformed one.
  package init?(_ file: CAPFile) throws(SeshellError) {
    guard let contents = file[.debug] else { return nil }
    var reader = CAPFile.Component.debug.reader(contents)
    var strings: [String] = []
    for _ in 0..<(try reader.uint16()) {
      // Java's slashes become dots, in a name of any length that a terminal can show.
      let text = try reader.bytes(reader.number()).prefix(200).map { byte in
        byte == UInt8(ascii: "/") ? UInt8(ascii: ".") : byte
      }
      strings.append(String(decoding: text, as: UTF8.self))
    }
    _ = try reader.string(in: strings)
    for _ in 0..<(try reader.uint16()) { try readClass(&reader, strings) }
  }

  package func className(at offset: Int) -> String? { classNames[offset] }

  /// The method, source file and line of the instruction at an offset in the Method component.
  package func place(at offset: Int) -> (method: String, source: String, line: Int?)? {
    guard let method = methods.first(where: { $0.code.contains(offset) }) else { return nil }
    let position = offset - method.code.lowerBound
    let line = method.lines.first { line in line.first <= position && position <= line.last }
    return (method.name, method.source, line?.number)
  }

  private mutating func readClass(_ reader: inout ByteReader, _ strings: [String]) throws(SeshellError) {
    let className = try reader.string(in: strings)
    _ = try reader.uint16()
    classNames[try reader.number()] = className
    _ = try reader.uint16()
    let source = try reader.string(in: strings)
    let interfaceCount = try Int(reader.byte())
    let fieldCount = try reader.number()
    let methodCount = try reader.number()
    _ = try reader.bytes(interfaceCount * 2 + fieldCount * 10)
    for _ in 0..<methodCount {
      let name = try reader.string(in: strings)
      _ = try reader.bytes(4)
      let start = try reader.number() + Int(reader.byte())
      let size = try reader.number()
      let variableCount = try reader.number()
      let lineCount = try reader.number()
      _ = try reader.bytes(variableCount * 9)
      var lines: [(first: Int, last: Int, number: Int)] = []
      for _ in 0..<lineCount { try lines.append((reader.number(), reader.number(), reader.number())) }
      methods.append(
        Method(name: "\(className).\(name)", source: source, code: start..<start + size, lines: lines))
    }
  }
}

extension ByteReader {
  fileprivate mutating func number() throws(SeshellError) -> Int { Int(try uint16()) }

  fileprivate mutating func string(in table: [String]) throws(SeshellError) -> String {
    let index = try number()
    guard index < table.count else { throw malformed("no string has index \(index)") }
    return table[index]
  }
}
