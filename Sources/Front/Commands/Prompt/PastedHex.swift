import ISO7816
import Support

/// Hex that was pasted at the prompt in several lines: one APDU to a line, or one APDU that was wrapped.
///
/// Scripts do not get this, since a line that is short by mistake would swallow the next command.
package enum PastedHex {
  /// Whether the text is nothing but hex, in one line or several.
  package static func isHex(_ text: String) -> Bool {
    guard let bytes = try? Bytes(hex: text) else { return false }
    return !bytes.isEmpty
  }

  /// The text as one line if it is a wrapped APDU, and otherwise as it is.
  static func joined(_ text: String) throws(SeshellError) -> String {
    let lines = text.split(whereSeparator: \.isNewline).map(\.trimmed).filter { !$0.isEmpty }
    func isAPDU(_ hex: String) -> Bool { (try? CommandAPDU(bytes: Bytes(hex: hex))) != nil }
    guard lines.count > 1, isHex(text) else { return text }
    guard isAPDU(text) else {
      guard let bad = lines.firstIndex(where: { !isAPDU($0) }) else { return text }
      do { _ = try CommandAPDU(bytes: Bytes(hex: text)) } catch {
        throw error.at("Taken as one APDU").adding("Nor is line \(bad + 1) an APDU by itself.")
      }
      return text
    }
    guard !lines.allSatisfy(isAPDU) else {
      throw SeshellError(
        .invalidInput,
        "Those lines read both as one APDU and as several, so nothing was sent. Join them, or part them with `;`."
      )
    }
    return lines.joined(separator: " ")
  }
}
