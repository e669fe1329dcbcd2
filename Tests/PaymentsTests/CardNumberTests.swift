import EMV
import Support
import TestSupport
import Testing

struct CardNumberTests {
  @Test(arguments: ["1234567890123452", "1234 5678 9012 3452", " 1234-5678-9012-3452\n"])
  func readsANumberAsItIsPrinted(_ text: String) throws {
    let number = try CardNumber(text)
    #expect(number.digits == "1234567890123452")
    #expect("\(number)" == "************3452")
  }

  @Test(arguments: [
    ("1234567890123453", "Luhn"), ("12345678903", "11 digits"), ("1.23457E+15", "spreadsheet"),
    ("123456789012345２", "only the digits"), ("", "only the digits"),
  ])
  func namesWhatIsWrongWithoutQuotingIt(_ text: String, cause: String) throws {
    let message = try #require(failure { try CardNumber(text) }).message
    #expect(message.contains(cause) && !message.contains("2345"))
  }
}
