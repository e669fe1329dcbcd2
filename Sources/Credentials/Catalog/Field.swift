import Scripting
import Support

/// A value that a bundle's script takes from the user.
package struct Field: Sendable {
  enum Kind: String, CaseIterable {
    case text, digits, hex, choice
  }

  package let name: String
  package let script: BundleScript
  /// Whether a line that gives it must stay out of the shell's history.
  package let isSecret: Bool
  /// `nil` for a field that must be given.
  package let defaultText: String?
  private let kind: Kind
  private let maxBytes: Int
  private let choices: [String]

  init(_ object: ManifestObject) throws(SeshellError) {
    try object.allow("name", "type", "script", "maxBytes", "choices", "default", "secret")
    name = try object.required("name", "text")
    guard Script.isName(name), !BundleScript.reservedVariables.contains(name) else {
      throw object.problem(
        "name",
        "must be letters, digits and underscores, and none of \(BundleScript.reservedVariables.joined(separator: ", "))"
      )
    }
    script = try object.choice("script") ?? .personalize
    guard BundleScript.takingFields.contains(script) else {
      throw object.problem("script", "must be personalize, maintain or tap")
    }
    kind = try object.choice("type") ?? .text
    isSecret = try object.optional("secret", "true or false") ?? false
    maxBytes = try object.optional("maxBytes", "a number") ?? 0xFFFF
    choices = try object.optional("choices", "a list of text") ?? []
    guard choices.isEmpty != (kind == .choice) else {
      throw object.problem("choices", "goes with the type choice, and only with it")
    }
    defaultText = try object.optional("default", "text")
    guard let defaultText, !defaultText.isEmpty, (try? value(from: defaultText)) == nil else { return }
    throw object.problem("default", "is not a valid value of this field")
  }

  /// The script's value for what the user gave. An error never quotes it, since it may be a secret.
  package func value(from text: String?) throws(SeshellError) -> Value {
    func refusal(_ rule: String) -> SeshellError { SeshellError(.invalidInput, "The field \(name) \(rule).") }
    guard let text = text ?? defaultText else { throw refusal("is missing. Give it as \(name)=VALUE") }
    if text.isEmpty, defaultText == "" { return kind == .hex ? .bytes([]) : .text("") }
    guard !text.trimmed.isEmpty else { throw refusal("is empty. Give it a value") }
    var (value, size) = (Value.text(text), text.utf8.count)
    switch kind {
    case .text where text.hasControlCharacters || text.unicodeScalars.contains("\u{FFFD}"):
      throw refusal("must be one line of printable UTF-8 text")
    case .digits where !text.utf8.allSatisfy({ (0x30...0x39).contains($0) }):
      throw refusal("takes only the digits 0 to 9")
    case .choice where !choices.contains(text): throw refusal("is one of \(choices.joined(separator: ", "))")
    case .hex:
      guard let bytes = try? Bytes(hex: text) else { throw refusal("takes hex, two digits to a byte") }
      (value, size) = (.bytes(bytes), bytes.count)
    default: break
    }
    guard size <= maxBytes else {
      throw refusal("holds \(maxBytes) bytes, and the value has \(size). Shorten it")
    }
    return value
  }
}

extension Manifest {
  /// The variables for one script's fields, from what the user gave.
  package func values(for script: BundleScript, from given: [String: String]) throws(SeshellError) -> [String:
    Value]
  {
    let known = fields.filter { $0.script == script }
    if let stray = given.keys.sorted().first(where: { name in !known.contains { $0.name == name } }) {
      let offer = known.isEmpty ? "It takes none." : "It takes \(known.map(\.name).joined(separator: ", "))."
      throw SeshellError(.invalidInput, "`\(script.rawValue)` for a \(name) has no field \(stray). \(offer)")
    }
    var values: [String: Value] = [:]
    for field in known { values[field.name] = try field.value(from: given[field.name]) }
    return values
  }
}
