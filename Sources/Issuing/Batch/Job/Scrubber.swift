import EMV
import Support

/// Takes one row's secrets, and any payment card's number, out of what is stored or shown.
struct Scrubber {
  private struct Hidden {
    let text: String
    let shown: String
    /// Whether the batch's own script may export it as it is.
    let isExportable: Bool

    /// The ways in which it may turn up: as it is, in capitals, without separators, and in hex.
    var forms: [Bytes] {
      let withoutSeparators = text.filter { !" -:".contains($0) }
      return [text, text.uppercased(), withoutSeparators, Bytes(text.utf8).hex].map { Bytes($0.utf8) }
    }
  }

  static let mask = "****"
  /// Shorter text occurs by chance in keys and certificates, so exports lose it only where it stands alone.
  private static let distinctiveLength = 8
  private static let shortestPIN = 4

  /// The cells as the ledger shows them.
  private(set) var shownCells: [String] = []
  private var hidden: [Hidden] = []
  /// The digits of the cells that are declared to be something else than a payment card's number.
  private var otherNumbers: Set<String> = []

  init(columns: [BatchScript.Column], cells: [String]) {
    for (column, text) in zip(columns, cells) {
      var masked = text
      if column.isCardNumber {
        masked = NumberMask.maskingAnyNumber(in: text)
      } else if !column.isOtherNumber {
        masked = NumberMask.maskingKnownNetworks(in: text)
      } else if text.utf8.count >= CardNumber.lengths.lowerBound {
        otherNumbers.insert(Self.digits(of: text))
      }
      let holdsCardNumber = masked != text
      let isMaskedWhole = !text.isEmpty && (column.isSecret || (column.isPrivate && !holdsCardNumber))
      let shown = isMaskedWhole ? Self.mask : masked
      shownCells.append(shown)
      if shown != text {
        hidden.append(Hidden(text: text, shown: shown, isExportable: !column.isSecret && !holdsCardNumber))
      }
    }
  }

  /// An error, a printed line or a trace. Values of one or two characters would take line numbers with them.
  func message(_ text: String) -> String {
    replacing(hidden.filter { $0.text.count > 2 }, in: text, anywhereFrom: Self.shortestPIN)
  }

  /// - Parameter isDeliberate: Whether the batch's own script exported it.
  func export(_ text: String, isDeliberate: Bool) -> String {
    let secrets = isDeliberate ? hidden.filter { !$0.isExportable } : hidden
    return replacing(secrets, in: text, anywhereFrom: Self.distinctiveLength)
  }

  /// A value whose name says that it is a payment card's number, of whatever network.
  func cardNumber(_ text: String) -> String {
    otherNumbers.contains(Self.digits(of: text)) ? text : NumberMask.maskingAnyNumber(in: text)
  }

  private static func digits(of text: String) -> String {
    String(decoding: text.utf8.filter(NumberMask.isDigit), as: UTF8.self)
  }

  /// The standard library's `ranges(of:)` is generic, and took a fortieth of a badge's time.
  private static func ranges(of form: Bytes, in bytes: Bytes) -> [Range<Int>] {
    var found: [Range<Int>] = []
    var start = 0
    while start + form.count <= bytes.count {
      let range = start..<(start + form.count)
      let isMatch = bytes[start] == form[0] && bytes[range].elementsEqual(form)
      if isMatch { found.append(range) }
      start += isMatch ? form.count : 1
    }
    return found
  }

  private func replacing(_ secrets: [Hidden], in text: String, anywhereFrom length: Int) -> String {
    var bytes = Bytes(text.utf8)
    for secret in secrets {
      let length = secret.isExportable ? Self.distinctiveLength : length
      for form in secret.forms where !form.isEmpty && form.count <= bytes.count {
        var replaced = Bytes()
        var position = 0
        for range in Self.ranges(of: form, in: bytes)
        where form.count >= length || NumberMask.standsAlone(range, in: bytes) {
          replaced += bytes[position..<range.lowerBound]
          replaced += secret.shown.utf8
          position = range.upperBound
        }
        bytes = replaced + bytes[position...]
      }
    }
    return NumberMask.maskingKnownNetworks(in: String(decoding: bytes, as: UTF8.self), except: otherNumbers)
  }
}
