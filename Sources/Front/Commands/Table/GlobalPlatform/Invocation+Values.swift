import GlobalPlatform
import ISO7816
import Scripting
import Support

extension Invocation {
  /// A command that deletes, with all that says what. Ledgers store this text.
  var withTarget: String {
    let choices = ["id", "sd"].compactMap { name in options[name].map { "--\(name) \($0)" } }
    return ([signature.name, self[0]] + choices).joined(separator: " ")
  }

  func aid(_ option: String) throws -> AID? { try parsed(option, AID.init(hex:)) }

  func hex(option: String) throws -> Bytes? { try parsed(option, Bytes.init(hex:)) }

  func privileges() throws -> Privileges? { try parsed("privileges", Privileges.init(parsing:)) }

  /// An option that is one byte in hex.
  func byte(_ option: String, in range: ClosedRange<UInt8> = 0x01...0x7F) throws -> UInt8? {
    try options[option].map { text in
      guard let value = UInt8(text, radix: 16), range.contains(value) else {
        throw signature.misuse("--\(option) is \(range.lowerBound.hex) to \(range.upperBound.hex), in hex.")
      }
      return value
    }
  }

  /// An option that is one of a set of words.
  func choice<Value>(_ option: String, _ parse: (String) -> Value?) throws -> Value? {
    try options[option].map { text in
      guard let value = parse(text.lowercased()) else {
        throw signature.misuse("--\(option) has a value that it does not take.")
      }
      return value
    }
  }

  func required<Value>(_ value: Value?, _ option: String) throws -> Value {
    guard let value else { throw signature.misuse("--\(option) is missing.") }
    return value
  }

  private func parsed<Value>(_ option: String, _ parse: (String) throws -> Value) throws -> Value? {
    do { return try options[option].map(parse) } catch { throw SeshellError(error).at("--\(option)") }
  }
}
