import Keystore

/// What the ledger keeps of a key: its check values and, for a key set, how it is diversified.
struct KeyFingerprint {
  private static let undiversified = "none"

  private let checkValues: [String]
  /// `nil` where an earlier release did not store it.
  private let diversification: String?

  init(_ record: KeyRecord) {
    checkValues = record.checkValues
    diversification = record.kind == .scp ? record.diversification?.rawValue ?? Self.undiversified : nil
  }

  init(text: String) {
    let words = text.split(separator: " ").map(String.init)
    checkValues = words.filter { $0.allSatisfy(\.isHexDigit) }
    diversification = words.first { !$0.allSatisfy(\.isHexDigit) }
  }

  var text: String { (checkValues + [diversification].compactMap { $0 }).joined(separator: " ") }

  /// A key set has check values under AES and under 3DES, but in a token only those of its one algorithm.
  func isSameKey(as other: KeyFingerprint) -> Bool {
    if let diversification, let theirs = other.diversification, diversification != theirs { return false }
    return checkValues.prefix(3) == other.checkValues.prefix(3)
      || checkValues.suffix(3) == other.checkValues.suffix(3)
  }
}
