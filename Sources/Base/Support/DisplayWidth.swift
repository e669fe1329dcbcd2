import CPlatform
import Glibc

/// `wcwidth` knows Unicode only in such a locale, whatever the user's own is.
private nonisolated(unsafe) let unicodeLocale = newlocale(1 << LC_CTYPE, "C.UTF-8", nil)

extension String {
  /// The columns that a terminal gives the text.
  package var displayWidth: Int {
    if utf8.allSatisfy({ $0 < 0x80 }) { return count }
    let previous = uselocale(unicodeLocale)
    defer { uselocale(previous) }
    var total = 0
    for character in self {
      let widths = character.unicodeScalars.map { Int(wcwidth(wchar_t($0.value))) }
      // Joined emoji are drawn as one, and a character that the library does not know takes a column too.
      total += Swift.min(Swift.max(widths.filter { $0 > 0 }.reduce(0, +), 1), 2)
    }
    return total
  }
}
