/// A cell or a line of the script, as the ledger keeps it.
struct RecordedText: Codable, Equatable, Sendable {
  /// With whatever is secret masked.
  let text: String
  /// For masked text: the check value of the key, a colon, and the MAC of the real text under it.
  var tag: String?

  /// Whether nothing shows that they differ. Masked parts are compared only under the same key.
  func mayEqual(_ other: RecordedText) -> Bool {
    guard text == other.text else { return false }
    guard tag != nil, other.tag != nil, keyCheckValue == other.keyCheckValue else { return true }
    return tag == other.tag
  }

  /// Whether `real` could be the text behind this one's mask.
  func couldMask(_ real: String) -> Bool {
    if text == Scrubber.mask, !real.isEmpty { return true }
    guard text.utf8.count == real.utf8.count else { return false }
    return zip(text.utf8, real.utf8).allSatisfy { shown, byte in shown == byte || shown == UInt8(ascii: "*") }
  }

  private var keyCheckValue: Substring? { tag?.prefix { $0 != ":" } }
}
