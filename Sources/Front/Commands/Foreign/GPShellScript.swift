import Cryptography
import ISO7816
import Scripting
import Support

/// A GPShell script, checked whole: statements, options, values, load files and the order of steps.
struct GPShellScript {
  typealias Action = (GPShellRun) throws -> Report

  struct Step {
    let line: Int
    let name: String
    /// `-noStop`: the author expects that the card may refuse.
    let toleratesRefusal: Bool
    let action: Action
  }

  let path: String
  private(set) var steps: [Step] = []
  /// What `card_connect` asks for.
  private(set) var reader: String?
  private(set) var transmissionProtocol: TransmissionProtocol?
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
    return source.utf8.contains(UInt8(ascii: "_"))
      && source.numberedLines.contains {
        marks.contains($0.text.drop(while: \.isWhitespace).prefix { !$0.isWhitespace })
      }
  }

  /// `variables` stand before the environment's.
  init(_ source: String, path: String, variables: [String: String]) throws {
    self.path = path
    func expand(_ text: String) throws -> String { try Self.expand(text, variables: variables) }
    for (number, text) in source.numberedLines {
      do {
        let name = String(text.drop(while: \.isWhitespace).prefix { !$0.isWhitespace })
        if name == "exit" { break }
        if name == "print" {
          let message = try expand(text.trimmed.dropFirst(name.count).trimmed)
          steps.append(
            Step(line: number, name: name, toleratesRefusal: false) { _ in
              Report(["text": .text(message)], lines: [message])
            })
          continue
        }
        let words = try GPShellLine.words(in: text)
        guard let first = words.first else { continue }
        guard GPShellLine.isPlain(first) else {
          throw SeshellError(
            .invalidInput, "This line does not start with a GPShell statement. Check --format.")
        }
        var line = try GPShellLine(words, expand: expand)
        let tolerates = line.text("noStop") != nil || first == "send_apdu_nostop"
        guard announcedLoad == nil || first == "load" else { throw Self.loadIsMissing }
        let action = try action(for: &line)
        try line.requireNothingLeft()
        steps.append(Step(line: number, name: first, toleratesRefusal: tolerates, action: action))
      } catch {
        throw SeshellError(error).at("\(path):\(number)")
      }
    }
    guard announcedLoad == nil else { throw Self.loadIsMissing.at(path) }
  }

  private static let loadIsMissing = SeshellError(
    .invalidInput, "`load` must directly follow `install_for_load`.")

  private mutating func action(for line: inout GPShellLine) throws -> Action {
    if let action = try setUp(&line) { return action }
    let needsNoKeys = try reading(&line)
    guard let action = try needsNoKeys ?? content(&line) ?? keys(&line) else {
      throw line.problem(
        "is not a GPShell statement that seshell supports. Check its spelling, or see `help gp`.")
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
    case "list_readers": return { try ListReaders().run(in: $0.workspace, by: $0.interpreter) }
    case "card_connect":
      let number = try line.number("readerNumber", in: 1...255)
      let wanted = line.text("reader") ?? number.map { String($0 - 1) }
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
    let tag: Bytes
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
      tag = Bytes(([0] + identifier).suffix(2))
    case "get_key_information_templates": tag = [try line.byte("keyTemplate") ?? 0, 0xE0]
    case "get_extended_card_resources_information": tag = [0xFF, 0x21]
    case "get_card_recognition_data", "get_secure_channel_protocol_details": tag = [0x00, 0x66]
    default: return nil
    }
    let command = try CommandAPDU(cla: 0x80, ins: 0xCA, p1: tag[0], p2: tag[1], expectedLength: 256)
    return { try $0.send(command) }
  }

  private static func expand(_ text: String, variables: [String: String]) throws -> String {
    var result = ""
    var rest = text[...]
    while let start = rest.firstRange(of: "${") {
      let name = String(rest[start.upperBound...].prefix { $0 != "}" })
      let after = rest[start.upperBound...].dropFirst(name.count)
      guard Script.isName(name), !after.isEmpty else {
        throw SeshellError(.invalidInput, "Write a variable as ${NAME}.")
      }
      guard !name.hasPrefix("SESHELL_") else {
        throw SeshellError(.invalidInput, "A script cannot read \(name), as such variables hold passphrases.")
      }
      guard let value = variables[name] ?? Settings.environment(name) else {
        throw SeshellError(
          .invalidInput, "The variable \(name) is not set. Export it, or pass \(name)=VALUE.")
      }
      result += rest[..<start.lowerBound] + value
      guard result.utf8.count <= 1 << 20 else {
        throw SeshellError(.invalidInput, "A value holds at most 1 MiB.")
      }
      rest = after.dropFirst()
    }
    return result + rest
  }
}
