import FoundationEssentials
import Support

/// The bytes of a transaction or a QR payload, from the forms in which users have them.
package enum PaymentText {
  package static let sizeLimit = 1 << 20
  /// The fields in which `tap` and `qr` report them.
  package static let fieldNames = ["transaction", "payload"]

  private struct Result: Decodable {
    let transaction: String?
    let payload: String?
  }

  /// Reads hex or base64, also behind a field's name and `=`, a line from `zbarimg`, or JSON results
  /// with one payment in them. An error never quotes the text, which holds a card number.
  package static func bytes(in whole: String) throws(SeshellError) -> Bytes {
    var text = whole.trimmed
    guard !text.isEmpty else {
      throw SeshellError(
        .invalidInput, "The payment is empty. Check that the command which made it succeeded.")
    }
    // Neither hex nor base64 has braces, and what surrounds them is a comment or a fence from a ticket.
    if let start = text.firstIndex(of: "{"), let end = text.lastIndex(of: "}"), start < end {
      text = try field(inJSON: String(text[start...end]))
    }
    for label in ["QR-Code:"] + fieldNames.map({ $0 + "=" }) { text.trimPrefix(label) }
    guard let bytes = (try? Bytes(hex: text)) ?? Bytes(base64: text), !bytes.isEmpty else {
      throw SeshellError(
        .invalidInput,
        "The payment is neither base64 nor hex. Check that it is whole, or the name of its file.")
    }
    return bytes
  }

  private static func field(inJSON text: String) throws(SeshellError) -> String {
    func decode(_ json: some StringProtocol) -> Result? {
      try? JSONDecoder().decode(Result.self, from: Data(json.utf8))
    }
    let results: [Result]
    if let whole = decode(text) {
      results = [whole]
    } else {
      results = text.split(separator: "\n").compactMap(decode)
    }
    let found = results.compactMap { $0.transaction ?? $0.payload }
    guard found.count == 1 else {
      throw SeshellError(
        .invalidInput,
        "The JSON has \(found.count) results with a \"transaction\" or a \"payload\"."
      ).advising(PaymentRemedy.giveOnePayment)
    }
    return found[0]
  }
}
