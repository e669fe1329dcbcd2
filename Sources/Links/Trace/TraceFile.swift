import ISO7816
import Support

/// A recording, the output of `--trace`, or another tool's debug log (docs/traces.md).
package struct TraceFile {
  /// One command and its answer, as they were on the wire.
  package struct Exchange {
    package var command: Bytes
    /// Set when only the command's header was kept.
    package var isMasked = false
    /// Set when the log has the command only as it was before a secure channel wrapped it.
    package var isBeforeWrapping = false
    package var response: Bytes?
    /// Why the link gave no answer.
    package var failure: String?
  }

  package struct Step {
    package enum Event {
      case exchange(Exchange)
      case reset(atr: Bytes?)
    }

    package let line: Int
    package let isField: Bool
    package var event: Event
  }

  /// The way by which a card is reached.
  package enum Interface {
    case wired, field

    package init(isField: Bool) { self = isField ? .field : .wired }
  }

  package static let sizeLimit = 64 << 20
  static let signature = "# seshell recording "
  static let version = 1

  package private(set) var steps: [Step] = []
  /// The words of the `# card` line of each interface.
  private(set) var cards: [Interface: [String]] = [:]
  /// What the host drew on, by kind and in order.
  private(set) var hostValues: [String: [String]] = [:]
  private var isRecording = false

  package init(path: String) throws(SeshellError) {
    let text = try String(foreignTextFile: path, limit: Self.sizeLimit)
    // In another tool's log, `>` and `<` also start prompts and markup.
    let isForeign = try Self.isForeignLog(text)
    func isMarkup(_ line: String) -> Bool {
      guard line.hasPrefix(">") || line.hasPrefix("<") else { return false }
      guard let bytes = try? Bytes(hex: line.dropFirst()) else { return true }
      return bytes.isEmpty
    }
    var lines = LogLines(text)
    while let line = lines.next() {
      try Interrupt.check()
      if line.isEmpty || (isForeign && isMarkup(line)) { continue }
      let number = lines.number
      do {
        try read(ForeignLogLine.unwrap(line, continuedIn: &lines)[...], number: number)
      } catch {
        throw error.recoded(as: .invalidFile).at("\(path):\(number)")
      }
    }
    guard isRecording || !steps.isEmpty else {
      throw SeshellError(
        .invalidFile,
        "\(path) has no APDUs. A trace has `> HEX` and `< HEX` lines, or is a log from `gp -d` or GPShell.")
    }
  }

  private static func isForeignLog(_ text: String) throws(SeshellError) -> Bool {
    guard !text.hasPrefix(signature) else { return false }
    var lines = LogLines(text)
    while let line = lines.next() {
      try Interrupt.check()
      if (try? ForeignLogLine(line[...])) != nil { return true }
    }
    return false
  }

  private mutating func read(_ whole: Substring, number: Int) throws(SeshellError) {
    let isField = whole.hasPrefix("field ")
    let line = isField ? whole.dropFirst("field ".count) : whole
    if line.hasPrefix("#") {
      try readNote(line, number: number, isField: isField)
    } else if line.hasPrefix(">") {
      let text = line.drop { $0 == ">" }
      let isMasked = text.hasSuffix("[masked]")
      let hex = isMasked ? text.dropLast("[masked]".count) : text
      try add(Exchange(command: Bytes(hex: hex), isMasked: isMasked), number: number, isField: isField)
    } else if line.hasPrefix("<") {
      try answer(Bytes(hex: line.drop { $0 == "<" }), isField: isField)
    } else if let entry = try ForeignLogLine(line) {
      switch entry {
      case .command(let bytes): try add(Exchange(command: bytes), number: number, isField: false)
      case .plainCommand(let bytes):
        try add(Exchange(command: bytes, isBeforeWrapping: true), number: number, isField: false)
      case .wrappedCommand(let bytes):
        if openExchange(isField: false) != nil { steps.removeLast() }
        try add(Exchange(command: bytes), number: number, isField: false)
      case .response(let bytes): try answer(bytes, isField: false)
      case .latestResponse(let bytes):
        guard case .exchange(var last) = steps.last?.event else { return }
        last.response = bytes
        steps[steps.count - 1].event = .exchange(last)
      }
    } else if isRecording, !line.isEmpty {
      throw SeshellError(.invalidFile, "A recording's lines start with >, < or #. Record it again.")
    }
  }

  private mutating func readNote(_ line: Substring, number: Int, isField: Bool) throws(SeshellError) {
    let words = line.split(separator: " ").dropFirst().map(String.init)
    if line.hasPrefix(Self.signature) {
      guard Int(line.dropFirst(Self.signature.count)) == Self.version else {
        throw SeshellError(
          .invalidFile, "This release reads recordings of format \(Self.version) only. Upgrade seshell.")
      }
      isRecording = true
    } else if words == ["reset"] || (isRecording && words.first == "reset") {
      let atr = words.count > 1 ? try Bytes(hex: words[1]) : nil
      steps.append(Step(line: number, isField: isField, event: .reset(atr: atr)))
    } else if isRecording, words.first == "card", cards[Interface(isField: isField)] == nil {
      cards[Interface(isField: isField)] = Array(words.dropFirst())
    } else if isRecording, words.first == "host", words.count > 1 {
      hostValues[words[1], default: []].append(words.dropFirst(2).joined(separator: " "))
    } else if isRecording, words.first == "failure", var open = openExchange(isField: isField) {
      open.failure = words.dropFirst().joined(separator: " ")
      steps[steps.count - 1].event = .exchange(open)
    }
  }

  private mutating func add(_ exchange: Exchange, number: Int, isField: Bool) throws(SeshellError) {
    guard exchange.command.count >= 4 else {
      throw SeshellError(.invalidFile, "A command has at least the four bytes CLA INS P1 P2. Check the line.")
    }
    steps.append(Step(line: number, isField: isField, event: .exchange(exchange)))
  }

  private mutating func answer(_ bytes: Bytes, isField: Bool) throws(SeshellError) {
    guard var open = openExchange(isField: isField) else {
      throw SeshellError(.invalidFile, "This answer follows no command. Put its `> HEX` line before it.")
    }
    // A faulty reader can return less than a status word, and a recording keeps that.
    guard bytes.count >= 2 || isRecording else {
      throw SeshellError(.invalidFile, "An answer ends with a status word of two bytes. Check the line.")
    }
    open.response = bytes
    steps[steps.count - 1].event = .exchange(open)
  }

  private func openExchange(isField: Bool) -> Exchange? {
    guard let last = steps.last, last.isField == isField, case .exchange(let exchange) = last.event,
      exchange.response == nil
    else { return nil }
    return exchange
  }
}
