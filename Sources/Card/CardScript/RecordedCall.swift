import Cryptography
import Keystore
import Scripting
import Support
import Trace

/// A call whose result depends on a key. A recording keeps the result, so that a replay needs no such key.
struct RecordedCall {
  let name: String
  let arguments: [Value]

  func result(on recording: any Recording, live: () throws -> Value) throws -> Value {
    let check = try argumentCheck()
    var outcome: Result<Value, any Error>?
    let line = try recording.value("call", isSecret: handlesSecretData) {
      let result = Result(catching: live)
      outcome = result
      return "\(name) \(check) \(Self.text(of: result, in: recording))"
    }
    if let outcome { return try outcome.get() }
    let words = line.split(separator: " ").map(String.init)
    guard words.count >= 3, words[0] == name, words[1] == check else {
      throw recording.differs("expected \(expectation(ofRecorded: words.first)), actual \(name)()")
    }
    return try Self.value(type: words[2], text: words.dropFirst(3).first ?? "")
  }

  /// What a replay expected instead of this call.
  private func expectation(ofRecorded function: String?) -> String {
    guard let function else { return "no further use of a key" }
    if function == name { return "other arguments to \(name)()" }
    return "\(function.prefix(32))()"
  }

  /// Data that goes through a secret key is likely to be secret itself.
  private var handlesSecretData: Bool {
    guard arguments.count > 1 else { return false }
    for case .key(.symmetric) in arguments { return true }
    return false
  }

  /// Shows a replay whether the arguments are the recorded ones. Keys have no part in it.
  private func argumentCheck() throws -> String {
    var texts = arguments.map { argument in
      let text = try? argument.expansion()
      return text?.utf8.hex ?? ""
    }
    // A card number could be found again from a hash, and a replay knows only its last four digits.
    if name == EMVFunctions.cardKeyName { texts[1] = String(texts[1].suffix(8)) }
    return try Digest.sha256.hash(Bytes(texts.joined(separator: ",").utf8)).prefix(4).hex
  }

  private static func text(of result: Result<Value, any Error>, in recording: any Recording) -> String {
    switch result {
    case .success(.bytes(let bytes)): "bytes \(bytes.hex)"
    case .success(.text(let text)): "text \(text.utf8.hex)"
    case .success(.number(let number)): "number \(number)"
    case .success(.truth(let truth)): "truth \(truth)"
    case .success: "key"
    case .failure(let error): "failure \(recording.text(of: error).utf8.hex)"
    }
  }

  private static func value(type: String, text: String) throws -> Value {
    switch type {
    case "bytes":
      if let bytes = try? Bytes(hex: text) { return .bytes(bytes) }
    case "text":
      if let decoded = decoding(hex: text) { return .text(decoded) }
    case "number":
      if let number = Int(text) { return .number(number) }
    case "truth":
      if let truth = Bool(text) { return .truth(truth) }
    case "key":
      // Every use of a handle is replayed too, so this one's material is never used.
      return .key(.symmetric(try SymmetricKey(.aes, Secret(Bytes(repeating: 0, count: 16)))))
    case "failure":
      if let message = decoding(hex: text) {
        throw SeshellError(.scriptFailed, "When it was recorded: \(message)")
      }
    default:
      break
    }
    throw SeshellError(.invalidFile, "A `# host call` line of the recording is damaged. Record it again.")
  }

  private static func decoding(hex: String) -> String? {
    guard let bytes = try? Bytes(hex: hex) else { return nil }
    return String(decoding: bytes, as: UTF8.self)
  }
}
