import Cryptography
import GlobalPlatform
import ISO7816
import Scripting
import Support
import Workspace

/// A GPShell script, checked whole: statements, options, values, load files and the order of steps.
package struct GPShellScript {
  typealias Action = (GPShellRun) throws -> Report

  struct Step {
    let line: Int
    let name: String
    /// `-noStop`: the author expects that the card may refuse.
    let toleratesRefusal: Bool
    let action: Action
  }

  private let path: String
  private var steps: [Step] = []
  /// What `card_connect` asks for.
  private var reader: String?
  private var transmissionProtocol: TransmissionProtocol?
  /// The default for `-keyDerivation`.
  var derivation: KeySet.Diversification?
  var hasSecureChannel = false
  /// Set by `mode_201`, for Open Platform 2.0.1.
  private(set) var isOpenPlatform = false
  /// An `install_for_load`, which is sent together with the `load` that must follow it.
  var announcedLoad: (package: AID, domain: AID?, parameters: Bytes)?
  private var isConnected = false

  /// Whether a line starts with a statement that only GPShell has, and that its scripts cannot do without.
  static func isRecognized(in source: String) -> Bool {
    let marks: Set<Substring> = ["establish_context", "card_connect", "mode_201", "mode_211", "open_sc"]
    // Most files can be told from it without splitting them.
    guard source.utf8.contains(UInt8(ascii: "_")) else { return false }
    return source.numberedLines.contains { line in marks.contains(firstWord(of: line.text)) }
  }

  private static func firstWord(of line: String) -> Substring {
    line.drop(while: \.isWhitespace).prefix { !$0.isWhitespace }
  }

  /// `variables` stand before the environment's.
  package init(_ source: String, path: String, variables: [String: String]) throws {
    self.path = path
    let variables = GPShellVariables(given: variables)
    for (number, text) in source.numberedLines {
      if Self.firstWord(of: text) == "exit" { break }
      do {
        if let step = try step(on: text, number: number, variables: variables) { steps.append(step) }
      } catch {
        throw SeshellError(error).at("\(path):\(number)")
      }
    }
    guard announcedLoad == nil else { throw Self.loadIsMissing.at(path) }
  }

  /// - Parameter listReaders: Gives the result of `list_readers`.
  package func run(
    in workspace: Workspace, by interpreter: Interpreter, listReaders: @escaping () throws -> Report
  )
    throws
  {
    let outer = workspace.settings
    defer { workspace.settings = outer }
    if outer.readers.isEmpty, let reader { workspace.settings.readers = [reader] }
    workspace.settings.transmissionProtocol = outer.transmissionProtocol ?? transmissionProtocol
    if reader != nil {
      let chosen = try workspace.readers.chosen()
      workspace.messages.notice("The script names a reader, and runs on \(chosen.name).")
    }
    try workspace.withSession { core in
      try GPShellRun(on: core, in: workspace, by: interpreter, listReaders: listReaders).take(steps, of: path)
    }
  }

  /// `nil` for a line without a statement.
  private mutating func step(on text: String, number: Int, variables: GPShellVariables) throws -> Step? {
    if Self.firstWord(of: text) == "print" {
      let message = try variables.expand(text.trimmed.dropFirst("print".count).trimmed)
      return Step(line: number, name: "print", toleratesRefusal: false) { _ in
        Report(["text": .text(message)], lines: [message])
      }
    }
    let words = try GPShellLine.words(in: text)
    guard let name = words.first else { return nil }
    guard GPShellLine.isPlain(name) else {
      throw SeshellError(.invalidInput, "This line does not start with a GPShell statement.")
        .advising(ForeignScriptRemedy.checkLanguage)
    }
    var line = try GPShellLine(words, expand: variables.expand)
    let tolerates = line.text("noStop") != nil || name == "send_apdu_nostop"
    guard announcedLoad == nil || name == "load" else { throw Self.loadIsMissing }
    let action = try action(for: &line)
    try line.requireNothingLeft()
    return Step(line: number, name: name, toleratesRefusal: tolerates, action: action)
  }

  private static let loadIsMissing = SeshellError(
    .invalidInput, "`load` must directly follow `install_for_load`.")

  private mutating func action(for line: inout GPShellLine) throws -> Action {
    if let action = try setUp(&line) { return action }
    let needsNoKeys = try reading(&line)
    guard let action = try needsNoKeys ?? content(&line) ?? keys(&line) else {
      throw line.problem("is not a GPShell statement that seshell supports.")
        .advising(ForeignScriptRemedy.checkStatement)
    }
    guard isConnected else { throw line.problem("needs `card_connect` first.") }
    guard needsNoKeys != nil || hasSecureChannel else { throw line.problem("needs `open_sc` first.") }
    return action
  }

  private mutating func setUp(_ line: inout GPShellLine) throws -> Action? {
    switch line.name {
    // The reader is opened on first use.
    case "establish_context", "release_context": break
    case "mode_201", "mode_211": isOpenPlatform = line.name == "mode_201"
    case "visa_key_derivation", "gemXpressoPro": derivation = .visa2
    case "emv_cps11_key_derivation": derivation = .emv
    case "enable_trace": return { $0.startTracing() }
    case "enable_timer": return { $0.startTiming() }
    case "list_readers": return { try $0.listReaders() }
    case "card_connect":
      let number = try line.number("readerNumber", in: 1...255)
      // GPShell counts from 1.
      let wanted = line.text("reader") ?? number.map { number in String(number - 1) }
      guard wanted == nil || reader == nil || wanted == reader else {
        throw line.problem("names a second reader, and one run has one. Split the script.")
      }
      reader = wanted ?? reader
      transmissionProtocol = try line.choice("protocol", ["0": .t0, "1": .t1]) ?? transmissionProtocol
      isConnected = true
      hasSecureChannel = false
      return { try $0.connect() }
    case "card_disconnect":
      isConnected = false
      return { $0.disconnect() }
    default: return nil
    }
    return { _ in Report() }
  }

  /// The statements that also work outside a secure channel.
  private mutating func reading(_ line: inout GPShellLine) throws -> Action? {
    let tag: UInt16
    switch line.name {
    case "select":
      let name = try line.required(line.bytes("AID"), "AID")
      guard name.count <= 16 else { throw line.problem("takes an AID of at most 16 bytes.") }
      let command = try CommandAPDU.select(name)
      hasSecureChannel = false
      return { try $0.send(command) }
    case "send_apdu", "send_apdu_nostop":
      let command = try CommandAPDU(bytes: line.required(line.bytes("APDU"), "APDU"))
      let isWrapped = try line.choice("sc", ["0": false, "1": true]) ?? false
      guard hasSecureChannel || !isWrapped else { throw line.problem("with -sc 1 needs `open_sc` first.") }
      return { try $0.send(command, isWrapped: isWrapped) }
    case "get_data":
      let identifier = try line.required(line.bytes("identifier"), "identifier")
      guard (1...2).contains(identifier.count) else {
        throw line.problem("takes an identifier of one or two bytes.")
      }
      tag = UInt16(identifier.bigEndianValue)
    case "get_key_information_templates":
      let template = try line.byte("keyTemplate") ?? 0
      tag = UInt16(template) << 8 | DataTag.keyInformation
    case "get_extended_card_resources_information": tag = DataTag.resources
    case "get_card_recognition_data", "get_secure_channel_protocol_details": tag = DataTag.recognitionData
    default: return nil
    }
    let command = try CommandAPDU.getData(tag)
    return { try $0.send(command) }
  }
}
