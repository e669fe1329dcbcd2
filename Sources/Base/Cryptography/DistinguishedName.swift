import COpenSSL
import Support

/// The name of a certificate's subject.
package final class DistinguishedName {
  let raw: OpaquePointer

  init(copying name: OpaquePointer?) throws(SeshellError) {
    raw = try OpenSSL.require(X509_NAME_dup(name), "copy a name")
  }

  /// Reads `CN=Door,O=Example` (RFC 4514), `/O=Example/CN=Door` (OpenSSL's tools) or a bare common name.
  /// A backslash makes the next character plain.
  package init(parsing text: String) throws(SeshellError) {
    raw = try OpenSSL.require(X509_NAME_new(), "make a name")
    for part in Self.parts(of: text) {
      let field = part.prefix { $0 != "=" }.trimmed
      let value = Bytes(part.drop { $0 != "=" }.dropFirst().trimmed.utf8)
      let known = OBJ_txt2nid(field) == NID_undef ? field.uppercased() : field
      guard !value.isEmpty, !part.hasControlCharacters,
        X509_NAME_add_entry_by_txt(raw, known, MBSTRING_UTF8, value, Int32(clamping: value.count), -1, 0) > 0
      else {
        ERR_clear_error()
        throw SeshellError(
          .invalidInput,
          "The subject's part \"\(part.prefix(80))\" has an unknown field, or a value that is empty or too long. "
            + "Write it like CN=Door,O=Example,C=DE, with \\, for a comma in a value.")
      }
    }
  }

  deinit { X509_NAME_free(raw) }

  /// Each `FIELD=VALUE`, the most general first.
  private static func parts(of text: String) -> [String] {
    guard text.contains("=") else { return ["CN=" + text] }
    if text.hasPrefix("/") { return split(text.dropFirst(), at: "/") }
    return split(text[...], at: ",").reversed()
  }

  private static func split(_ text: Substring, at separator: Character) -> [String] {
    var parts = [Bytes()]
    var rest = text
    while let character = rest.popFirst() {
      if character == separator {
        parts.append([])
      } else if character == "\\", let byte = try? Bytes(hex: rest.prefix(2)), byte.count == 1 {
        // OpenSSL prints what is not ASCII as escaped bytes.
        parts[parts.count - 1] += byte
        rest = rest.dropFirst(2)
      } else if character == "\\", let escaped = rest.popFirst() {
        parts[parts.count - 1] += escaped.utf8
      } else {
        parts[parts.count - 1] += character.utf8
      }
    }
    return parts.map { String(decoding: $0, as: UTF8.self) }
  }
}
