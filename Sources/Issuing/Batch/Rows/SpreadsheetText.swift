import Support

/// Decodes what spreadsheets save as text.
enum SpreadsheetText {
  /// How a ZIP archive starts, as .xlsx and .ods are, and how an old .xls file does.
  private static let workbookSignatures: [Bytes] = [[0x50, 0x4B, 0x03, 0x04], [0xD0, 0xCF, 0x11, 0xE0]]
  private static let controlZ: UInt8 = 0x1A
  private static let fence = Bytes("```".utf8)
  private static let newline = UInt8(ascii: "\n")

  /// UTF-8 with lines that end in `\n`. `notice` is told when the encoding had to be guessed.
  static func decode(_ bytes: Bytes, name: String, notice: (String) -> Void) throws(SeshellError) -> Bytes {
    guard !workbookSignatures.contains(where: { bytes.starts(with: $0) }) else {
      throw SeshellError(.invalidFile, "\(name) is a workbook. Save the sheet as \"CSV UTF-8\".")
    }
    var text: String
    do {
      text = try String(fileContents: bytes, name: name)
    } catch {
      guard !bytes.contains(0) else { throw error }
      text = try String(fileContents: fromWindows1252(bytes, name: name), name: name)
      notice(
        "\(name) is not UTF-8, so it was read as Windows-1252. Check its accented letters on the first card.")
    }
    // DOS programs end a file with Ctrl-Z.
    if text.utf8.last == controlZ { text.unicodeScalars.removeLast() }
    return withoutFence(Bytes(text.utf8))
  }

  /// Rows that were copied from Markdown keep its fence, whose lines become empty here.
  private static func withoutFence(_ text: Bytes) -> Bytes {
    guard text.starts(with: fence) else { return text }
    let lines = text.lines.lazy.map { line in line.starts(with: fence) ? [] : line }
    return Bytes(lines.joined(separator: [newline]))
  }

  private static func fromWindows1252(_ bytes: Bytes, name: String) throws(SeshellError) -> Bytes {
    var text = Bytes()
    for (index, line) in bytes.lines.enumerated() {
      if index > 0 { text.append(newline) }
      if line.allSatisfy(Unicode.ASCII.isASCII) {
        text += line
        continue
      }
      // A line that is good UTF-8 shows that the file was joined from two, and a guess would garble one of them.
      let isUTF8 = String(validating: line, as: UTF8.self) != nil
      guard !isUTF8, let decoded = TextEncoding.windows1252.decode(Bytes(line)) else {
        throw SeshellError(
          .invalidFile,
          "\(name) is not all UTF-8, and line \(index + 1) is not Windows-1252. "
            + "Save the whole file as \"CSV UTF-8\".")
      }
      text += decoded.utf8
    }
    return text
  }
}

extension Bytes {
  /// The lines without their line feeds, one at a time, since a list of them can be many times the file's size.
  var lines: some Sequence<ArraySlice<UInt8>> {
    sequence(state: 0) { start in
      guard start <= count else { return nil }
      let end = self[start...].firstIndex(of: UInt8(ascii: "\n")) ?? count
      let line = self[start..<end]
      start = line.endIndex + 1
      return line
    }
  }
}
