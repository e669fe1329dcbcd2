import Support

/// Decodes what spreadsheets save as text.
enum SpreadsheetText {
  /// UTF-8 with lines that end in `\n`. `notice` is told when the encoding had to be guessed.
  static func decode(_ bytes: Bytes, name: String, notice: (String) -> Void) throws(SeshellError) -> Bytes {
    guard !bytes.starts(with: [0x50, 0x4B, 0x03, 0x04]), !bytes.starts(with: [0xD0, 0xCF, 0x11, 0xE0]) else {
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
    if text.utf8.last == 0x1A { text.unicodeScalars.removeLast() }
    return withoutFence(Bytes(text.utf8))
  }

  /// Rows that were copied from Markdown keep its fence, whose lines become empty here.
  private static func withoutFence(_ text: Bytes) -> Bytes {
    guard text.starts(with: "```".utf8) else { return text }
    return Bytes(text.lines.lazy.map { $0.starts(with: "```".utf8) ? [] : $0 }.joined(separator: [0x0A]))
  }

  private static func fromWindows1252(_ bytes: Bytes, name: String) throws(SeshellError) -> Bytes {
    var text = Bytes()
    for (index, line) in bytes.lines.enumerated() {
      if index > 0 { text.append(0x0A) }
      if line.allSatisfy({ $0 < 0x80 }) {
        text += line
        continue
      }
      // A line that is good UTF-8 shows that the file was joined from two, and a guess would garble one of them.
      let isUTF8 = String(validating: line, as: UTF8.self) != nil
      guard !isUTF8, let decoded = TextEncoding.windows1252.decode(Bytes(line)) else {
        throw SeshellError(
          .invalidFile,
          "\(name) is not all UTF-8, and line \(index + 1) is not Windows-1252. Save the whole file as \"CSV UTF-8\"."
        )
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
      let line = self[start..<(self[start...].firstIndex(of: 0x0A) ?? count)]
      start = line.endIndex + 1
      return line
    }
  }
}
