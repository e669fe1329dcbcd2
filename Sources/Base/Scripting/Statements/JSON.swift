import Support

/// A JSON value whose objects keep their order, which Foundation's encoders do not offer.
package enum JSON: Sendable {
  case null
  case bool(Bool)
  case number(Int)
  case text(String)
  case array([JSON])
  case members([(name: String, value: JSON)])
  /// What `encoded` gave, which takes a fraction of the memory of the value itself.
  case verbatim(String)

  package static func object(_ members: KeyValuePairs<String, JSON>) -> JSON {
    .members(members.map { name, value in (name, value) })
  }

  package static func optional(_ text: String?) -> JSON {
    guard let text else { return .null }
    return .text(text)
  }

  /// One line, with nothing in it that a terminal would act on.
  package var encoded: String {
    var text = ""
    encode { text += $0 }
    return text
  }

  /// Gives `emit` the pieces of `encoded` in order, so that a large value can be written as it is encoded.
  package func encode(to emit: (String) throws -> Void) rethrows {
    switch self {
    case .null: try emit("null")
    case .bool(let truth): try emit(String(truth))
    case .number(let number): try emit(String(number))
    case .text(let text): try emit(Self.quoted(text))
    case .verbatim(let text): try emit(text)
    case .array(let items):
      try emit("[")
      for (index, item) in items.enumerated() {
        if index > 0 { try emit(",") }
        try item.encode(to: emit)
      }
      try emit("]")
    case .members(let members):
      try emit("{")
      for (index, member) in members.enumerated() {
        if index > 0 { try emit(",") }
        try emit(Self.quoted(member.name) + ":")
        try member.value.encode(to: emit)
      }
      try emit("}")
    }
  }

  private static func quoted(_ text: String) -> String {
    var result = "\""
    for scalar in text.unicodeScalars {
      let separatesLines = scalar == "\u{2028}" || scalar == "\u{2029}"
      if scalar.isTerminalControl || separatesLines {
        result += "\\u" + UInt16(scalar.value).hex
      } else {
        if scalar == "\"" || scalar == "\\" { result += "\\" }
        result.unicodeScalars.append(scalar)
      }
    }
    return result + "\""
  }
}
