import Platform

/// The encodings besides UTF-8 that files come in, by their names for `iconv`.
package enum TextEncoding: String {
  /// With a byte order mark, which is left out of the text.
  case utf16 = "UTF-16"
  case utf16BigEndian = "UTF-16BE"
  case utf16LittleEndian = "UTF-16LE"
  case latin1 = "ISO-8859-1"
  case windows1252 = "CP1252"

  /// `nil` if the bytes are not text in this encoding.
  package func decode(_ bytes: Bytes) -> String? { SystemText.decode(bytes, from: rawValue) }
}
