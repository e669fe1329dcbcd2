import ISO7816
import Support

/// The status words that `--expect` accepts: `9000`, `6A8X`, several with commas, or `any`.
struct StatusPattern: CustomStringConvertible {
  let description: String
  private let alternatives: [Substring]

  init(_ text: String) throws(SeshellError) {
    description = text.uppercased()
    alternatives =
      description == "ANY" ? ["XXXX"] : description.split(separator: ",", omittingEmptySubsequences: false)
    guard alternatives.allSatisfy({ $0.utf8.count == 4 && $0.allSatisfy { $0.isHexDigit || $0 == "X" } })
    else {
      throw SeshellError(
        .invalidInput, "--expect takes status words such as 9000, 6A8X or 9000,6283, or `any`.")
    }
  }

  func matches(_ status: StatusWord) -> Bool {
    alternatives.contains { zip($0, status.description).allSatisfy { $0 == "X" || $0 == $1 } }
  }
}
