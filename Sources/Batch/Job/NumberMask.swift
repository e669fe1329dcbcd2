import Support

/// Finds numbers of a payment card's length in text, and leaves their last four digits.
enum NumberMask {
  /// A number may be written in groups, with a space or a dash between them. `isCardNumber` gets its digits.
  static func applied(to text: String, where isCardNumber: (String) -> Bool) -> String {
    guard text.utf8.count(where: isDigit) >= CardNumber.lengths.lowerBound else { return text }
    var bytes = Bytes(text.utf8)
    var start = 0
    while let first = bytes[start...].firstIndex(where: isDigit) {
      var places = digitPlaces(from: first, in: bytes)
      var last = first
      // A date or an amount may follow the number, so each group's end is tried.
      while places.count >= CardNumber.lengths.lowerBound, let end = places.last {
        if standsAlone(first..<end + 1, in: bytes),
          isCardNumber(String(decoding: places.map { bytes[$0] }, as: UTF8.self))
        {
          for place in places.dropLast(4) { bytes[place] = UInt8(ascii: "*") }
          last = end
          break
        }
        places.removeLast()
      }
      start = bytes[last...].firstIndex { !isDigit($0) } ?? bytes.count
    }
    return String(decoding: bytes, as: UTF8.self)
  }

  static func isDigit(_ byte: UInt8) -> Bool { byte >= UInt8(ascii: "0") && byte <= UInt8(ascii: "9") }

  /// Whether no letter or digit touches the range.
  static func standsAlone(_ range: Range<Int>, in bytes: Bytes) -> Bool {
    let touchesBefore = range.lowerBound > 0 && isLetterOrDigit(bytes[range.lowerBound - 1])
    let touchesAfter = range.upperBound < bytes.count && isLetterOrDigit(bytes[range.upperBound])
    return !touchesBefore && !touchesAfter
  }

  private static func isLetterOrDigit(_ byte: UInt8) -> Bool {
    let lowerCase = byte | 0x20
    return isDigit(byte) || (lowerCase >= UInt8(ascii: "a") && lowerCase <= UInt8(ascii: "z"))
  }

  /// Where the digits of the longest number that could start at `first` stand.
  private static func digitPlaces(from first: Int, in bytes: Bytes) -> [Int] {
    var places: [Int] = []
    var place = first
    while places.count < CardNumber.lengths.upperBound, place < bytes.count, isDigit(bytes[place]) {
      places.append(place)
      place += 1
      if place < bytes.count, bytes[place] == UInt8(ascii: " ") || bytes[place] == UInt8(ascii: "-") {
        place += 1
      }
    }
    return places
  }
}
