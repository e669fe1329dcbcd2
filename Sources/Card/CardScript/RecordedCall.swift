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
      return "\(name) \(check) \(Self.text(of: result))"
    }
    if let outcome { return try outcome.get() }
    let words = line.split(separator: " ").map(String.init)
    guard words.count >= 3, words[0] == name, words[1] == check else {
      let expected = words.first.map { $0 == name ? "other arguments to \(name)()" : "\($0.prefix(32))()" }
      throw recording.differs("expected \(expected ?? "no further use of a key"), actual \(name)()")
    }
    return try Self.value(type: words[2], text: words.dropFirst(3).first ?? "")
  }

  /// Data that goes through a secret key is likely to be secret itself.
  private var handlesSecretData: Bool {
    arguments.count > 1 && arguments.contains { if case .key(.symmetric) = $0 { true } else { false } }
  }

  /// Shows a replay whether the arguments are the recorded ones. Keys have no part in it.
  private func argumentCheck() throws -> String {
    var texts = arguments.map { Bytes(((try? $0.expansion()) ?? "").utf8).hex }
    // A card number could be found again from a hash, and a replay knows only its last four digits.
    if name == "emv_card_key" { texts[1] = String(texts[1].suffix(8)) }
    return try Digest.sha256.hash(Bytes(texts.joined(separator: ",").utf8)).prefix(4).hex
  }

  private static func text(of result: Result<Value, any Error>) -> String {
    switch result {
    case .success(.bytes(let bytes)): "bytes \(bytes.hex)"
    case .success(.text(let text)): "text \(text.utf8.hex)"
    case .success(.number(let number)): "number \(number)"
    case .success(.truth(let truth)): "truth \(truth)"
    case .success: "key"
    case .failure(let error): "failure \(SeshellError(error).message.utf8.hex)"
    }
  }

  private static func value(type: String, text: String) throws -> Value {
    switch (type, try? Bytes(hex: text), Int(text), Bool(text)) {
    case ("bytes", let bytes?, _, _): return .bytes(bytes)
    case ("text", let bytes?, _, _): return .text(String(decoding: bytes, as: UTF8.self))
    case ("number", _, let number?, _): return .number(number)
    case ("truth", _, _, let truth?): return .truth(truth)
    // Every use of a handle is replayed too, so this one's material is never used.
    case ("key", _, _, _):
      return .key(.symmetric(try SymmetricKey(.aes, Secret(Bytes(repeating: 0, count: 16)))))
    case ("failure", let bytes?, _, _):
      throw SeshellError(.scriptFailed, "When it was recorded: \(String(decoding: bytes, as: UTF8.self))")
    default:
      throw SeshellError(.invalidFile, "A `# host call` line of the recording is damaged. Record it again.")
    }
  }
}
