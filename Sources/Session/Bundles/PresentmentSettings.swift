import ISO7816
import Support

/// A manifest's `presentment`: what the user is told during emulation, and what a terminal's success looks like.
package struct PresentmentSettings: Sendable {
  /// A command whose success is reported as a connectivity event.
  package struct Event: Sendable {
    /// The bytes that the command starts with.
    package let after: Bytes
    /// The objects of its answer that make up the event's data.
    package let tags: [UInt32]

    init(_ object: ManifestObject) throws(SeshellError) {
      try object.allow("after", "tags")
      guard let after = try object.hex("after", sizes: 2...4) else {
        throw object.problem("after", "is missing; it is the start of a command, such as 80AE")
      }
      self.after = after
      let texts: [String] = try object.optional("tags", "a list of hex") ?? []
      tags = try texts.map { text throws(SeshellError) in
        guard let bytes = try? Bytes(hex: text), (1...4).contains(bytes.count) else {
          throw object.problem("tags", "must each be a tag in hex")
        }
        return UInt32(bytes.bigEndianValue)
      }
    }
  }

  package static let usualNotice = "Hold near the reader."

  package let notice: String
  package let events: [Event]

  init(_ object: ManifestObject?) throws(SeshellError) {
    guard let object else {
      notice = Self.usualNotice
      events = []
      return
    }
    try object.allow("notice", "events")
    notice = try object.optional("notice", "text") ?? Self.usualNotice
    guard (1...120).contains(notice.trimmed.count), !notice.hasControlCharacters else {
      throw object.problem("notice", "must be 1 to 120 printable characters")
    }
    let listed: [ManifestObject] = try object.optional("events", "a list of objects") ?? []
    events = try listed.map(Event.init)
  }
}
