import FoundationEssentials
import ISO7816
import Support

/// What a command has to say, both for programs and for people.
package struct Report {
  /// Something that a command did, for code that must follow it.
  package enum Event {
    case installed(application: AID)
    /// It provisioned or selected this credential.
    case reached(credential: UUID)
    case printed(String)
    /// A batch's script has said what tells the card from others.
    case identified(String)
  }

  /// The members of the command's JSON object, after `ok`.
  package var fields: [(name: String, value: JSON)]
  package var lines: [String]
  /// The status of the card's answer, if the command is about one.
  package var status: StatusWord?
  package var events: [Event]

  package init(
    _ fields: KeyValuePairs<String, JSON> = [:], lines: [String] = [], status: StatusWord? = nil,
    events: [Event] = []
  ) {
    self.fields = fields.map { ($0, $1) }
    self.lines = lines
    self.status = status
    self.events = events
  }

  /// Adds all that the other has; its status, and a field of the same name, replace this one's.
  package mutating func merge(_ other: Report) {
    let replaced = Set(other.fields.map(\.name))
    fields.removeAll { field in replaced.contains(field.name) }
    fields += other.fields
    lines += other.lines
    status = other.status ?? status
    events += other.events
  }
}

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
    .members(members.map { ($0, $1) })
  }

  package static func optional(_ text: String?) -> JSON { text.map(JSON.text) ?? .null }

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
      if scalar.isTerminalControl || scalar == "\u{2028}" || scalar == "\u{2029}" {
        result += "\\u" + UInt16(scalar.value).hex
      } else {
        if scalar == "\"" || scalar == "\\" { result += "\\" }
        result.unicodeScalars.append(scalar)
      }
    }
    return result + "\""
  }
}
