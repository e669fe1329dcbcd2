internal import CPlatform
internal import Glibc

/// What the C library knows of text.
package enum SystemText {
  /// `wcwidth` knows Unicode only in such a locale, whatever the user's own is.
  private nonisolated(unsafe) static let unicodeLocale = newlocale(1 << LC_CTYPE, "C.UTF-8", nil)

  /// `nil` if the bytes are not text in the encoding, which is named as for `iconv`.
  package static func decode(_ bytes: [UInt8], from encoding: String) -> String? {
    guard let converter = iconv_open("UTF-8", encoding), Int(bitPattern: converter) != -1 else { return nil }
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

  /// The columns that a terminal gives the scalar by itself: none for a control, or one that is not known.
  package static func columns(of scalar: Unicode.Scalar) -> Int {
    let previous = uselocale(unicodeLocale)
    defer { uselocale(previous) }
    return max(Int(wcwidth(wchar_t(scalar.value))), 0)
  }
}
