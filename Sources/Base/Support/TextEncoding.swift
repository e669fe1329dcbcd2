import Glibc

/// The encodings besides UTF-8 that files come in, by their names for `iconv`.
package enum TextEncoding: String {
  /// With a byte order mark, which is left out of the text.
  case utf16 = "UTF-16"
  case utf16BigEndian = "UTF-16BE"
  case utf16LittleEndian = "UTF-16LE"
  case latin1 = "ISO-8859-1"
  case windows1252 = "CP1252"

  /// `nil` if the bytes are not text in this encoding.
  package func decode(_ bytes: Bytes) -> String? {
    guard let converter = iconv_open("UTF-8", rawValue), Int(bitPattern: converter) != -1 else { return nil }
    defer { iconv_close(converter) }
    var input = bytes.map { CChar(truncatingIfNeeded: $0) }
    // No byte becomes more than three of UTF-8.
    var output = [CChar](repeating: 0, count: 3 * bytes.count)
    var inputLeft = input.count
    var outputLeft = output.count
    let result = input.withUnsafeMutableBufferPointer { source in
      output.withUnsafeMutableBufferPointer { target in
        var from = source.baseAddress
        var to = target.baseAddress
        return iconv(converter, &from, &inputLeft, &to, &outputLeft)
      }
    }
    guard result >= 0 else { return nil }
    return output.dropLast(outputLeft).withUnsafeBytes { String(decoding: $0, as: UTF8.self) }
  }
}
