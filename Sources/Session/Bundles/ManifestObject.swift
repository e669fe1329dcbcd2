import FoundationEssentials
import ISO7816
import Support

/// One JSON object of a manifest, read so that each error names the member at fault.
///
/// An unknown member is refused: a misspelt one that was ignored would be written to a card as a default.
struct ManifestObject: Decodable {
  private struct Key: CodingKey {
    let stringValue: String
    var intValue: Int? { nil }

    init(stringValue: String) { self.stringValue = stringValue }
    init?(intValue: Int) { nil }
  }

  private let members: KeyedDecodingContainer<Key>

  init(from decoder: any Decoder) throws { members = try decoder.container(keyedBy: Key.self) }

  init(json text: String) throws(SeshellError) {
    do {
      self = try JSONDecoder().decode(ManifestObject.self, from: Data(text.utf8))
    } catch DecodingError.dataCorrupted(let context) {
      var detail = ""
      if let cause = context.underlyingError { detail = " (\(cause))" }
      throw SeshellError(
        .invalidFile, "It is not valid JSON\(detail). Check its commas, quotes and brackets.")
    } catch {
      throw SeshellError(.invalidFile, "It is not a JSON object. docs/formats.md describes a manifest.")
    }
  }

  func allow(_ names: String...) throws(SeshellError) {
    let unknown = members.allKeys.map(\.stringValue).filter { !names.contains($0) }
    guard let stray = unknown.min() else { return }
    throw problem(stray, "is unknown; the members here are \(names.joined(separator: ", "))")
  }

  /// `kind` says what was expected, such as "text".
  func optional<Value: Decodable>(_ name: String, _ kind: @autoclosure () -> String) throws(SeshellError)
    -> Value?
  {
    do {
      return try members.decodeIfPresent(Value.self, forKey: Key(stringValue: name))
    } catch {
      throw problem(name, "must be \(kind())")
    }
  }

  func required<Value: Decodable>(_ name: String, _ kind: String) throws(SeshellError) -> Value {
    guard let value: Value = try optional(name, kind) else {
      throw problem(name, "is missing; it must be \(kind)")
    }
    return value
  }

  func hex(_ name: String, sizes: ClosedRange<Int>) throws(SeshellError) -> Bytes? {
    guard let text: String = try optional(name, "hex in quotes") else { return nil }
    guard let bytes = try? Bytes(hex: text), sizes.contains(bytes.count) else {
      let size = sizes.count == 1 ? "\(sizes.upperBound)" : "\(sizes.lowerBound) to \(sizes.upperBound)"
      throw problem(name, "must be hex of \(size) bytes")
    }
    return bytes
  }

  /// A value from a closed set, or `nil` if the member is absent.
  func choice<Value: RawRepresentable<String> & CaseIterable>(_ name: String) throws(SeshellError) -> Value? {
    // Every command reads every manifest, so the list is put together only for an error.
    var kind: String { "one of " + Value.allCases.map(\.rawValue).joined(separator: ", ") }
    guard let text: String = try optional(name, kind) else { return nil }
    guard let value = Value(rawValue: text) else { throw problem(name, "must be \(kind)") }
    return value
  }

  func problem(_ name: String, _ complaint: String) -> SeshellError {
    var path = ""
    for key in members.codingPath {
      if let index = key.intValue {
        path += "[\(index)]"
      } else {
        path += ".\(key.stringValue)"
      }
    }
    path += ".\(name)"
    return SeshellError(.invalidFile, "\"\(path.dropFirst())\" \(complaint).")
  }
}
