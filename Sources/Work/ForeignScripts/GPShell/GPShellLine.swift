import Cryptography
import ISO7816
import Support

/// One GPShell statement's options. Each is taken as it is read, so whatever remains is unsupported.
/// Errors quote no value, since it may be a key.
struct GPShellLine {
  let name: String
  private var options: [(name: String, value: String)] = []

  /// `expand` is applied to values only, so that a variable never becomes a statement or an option.
  init(_ words: [String], expand: (String) throws -> String) throws {
    name = words.first ?? ""
    var rest = words.dropFirst()
    while let word = rest.popFirst() {
      guard word.hasPrefix("-"), Self.isPlain(word.dropFirst()) else {
        throw problem("has a word where an option such as -AID belongs. Write hex without spaces.")
      }
      let option = String(word.dropFirst())
      guard index(of: option) == nil else { throw problem("has \(word) twice. Remove one.") }
      guard let value = option == "noStop" ? "" : rest.popFirst() else {
        throw problem("needs a value after \(word).")
      }
      guard options.count < 32 else { throw problem("has too many options.") }
      options.append((option, try expand(value)))
    }
  }

  /// The words up to a comment. Double quotes group them.
  static func words(in line: String) throws -> [String] {
    var words = [String]()
    var rest = line.drop(while: \.isWhitespace)
    while !rest.isEmpty, !rest.hasPrefix("#"), !rest.hasPrefix("//") {
      let isQuoted = rest.first == "\""
      let word = isQuoted ? rest.dropFirst().prefix { $0 != "\"" } : rest.prefix { !$0.isWhitespace }
      guard !isQuoted || word.endIndex < rest.endIndex else {
        throw SeshellError(.invalidInput, "A quote is not closed.")
      }
      words.append(String(word))
      rest = rest[word.endIndex...].dropFirst(isQuoted ? 1 : 0).drop(while: \.isWhitespace)
    }
    return words
  }

  /// Whether a word is safe to quote.
  static func isPlain(_ word: some StringProtocol) -> Bool {
    let isName = word.allSatisfy { $0.isASCII && ($0.isLetter || $0.isNumber || $0 == "_") }
    let mayBeKey = word.count(where: \.isNumber) > 4 || (word.count >= 8 && word.allSatisfy(\.isHexDigit))
    return word.count <= 48 && isName && !mayBeKey
  }

  private func index(of option: String) -> Int? {
    options.firstIndex { given in given.name.lowercased() == option.lowercased() }
  }

  mutating func text(_ option: String) -> String? {
    guard let index = index(of: option) else { return nil }
    return options.remove(at: index).value
  }

  mutating func bytes(_ option: String) throws -> Bytes? { try parsed(option) { try Bytes(hex: $0) } }

  mutating func aid(_ option: String) throws -> AID? { try parsed(option) { try AID(hex: $0) } }

  mutating func key(_ option: String) throws -> Secret? {
    try parsed(option) { Secret(wiping: try Bytes(hex: $0)) }
  }

  /// Decimal, or hex after `0x`.
  mutating func number(_ option: String, in range: ClosedRange<Int>) throws -> Int? {
    try parsed(option) { text in
      let number = text.hasPrefix("0x") ? Int(text.dropFirst(2), radix: 16) : Int(text)
      guard let number, range.contains(number) else {
        throw SeshellError(
          .invalidInput, "Expected a number from \(range.lowerBound) to \(range.upperBound).")
      }
      return number
    }
  }

  mutating func byte(_ option: String, in range: ClosedRange<UInt8> = 0...255) throws -> UInt8? {
    try number(option, in: Int(range.lowerBound)...Int(range.upperBound)).map(UInt8.init(truncatingIfNeeded:))
  }

  mutating func choice<Value>(_ option: String, _ values: [String: Value]) throws -> Value? {
    try parsed(option) { text in
      guard let value = values[text.lowercased()] else {
        throw SeshellError(
          .invalidInput, "seshell supports only \(values.keys.sorted().joined(separator: ", ")).")
      }
      return value
    }
  }

  func required<Value>(_ value: Value?, _ option: String) throws -> Value {
    guard let value else { throw problem("needs -\(option).") }
    return value
  }

  func requireNothingLeft() throws {
    guard let option = options.first else { return }
    throw problem("has the option -\(option.name), which seshell does not support there.")
      .advising(ForeignScriptRemedy.useOwnOperations)
  }

  func problem(_ text: String) -> SeshellError { SeshellError(.invalidInput, "`\(name)` \(text)") }

  private mutating func parsed<Value>(_ option: String, _ parse: (String) throws -> Value) throws -> Value? {
    do { return try text(option).map(parse) } catch { throw SeshellError(error).at("\(name) -\(option)") }
  }
}
