import EMV
import Support
import TestSupport
import Testing

struct MoneyTests {
  @Test(arguments: [
    ("5.22", "EUR", "000000000522", "5.22 EUR"), ("5.2", "eur", "000000000520", "5.20 EUR"),
    ("000000000522", "0978", "000000000522", "5.22 EUR"), (" 5 ", "840", "000000000500", "5.00 USD"),
    ("500.00", "JPY", "000000000500", "500 JPY"), ("0.005", "48", "000000000005", "0.005 BHD"),
    ("9999999999.99", "GBP", "999999999999", "9999999999.99 GBP"),
  ])
  func anAmountHasItsCurrencysDecimals(text: String, code: String, bytes: String, shown: String) throws {
    let currency = try Currency(code)
    let amount = try Amount(text, exponent: currency.exponent)
    #expect(
      amount.bytes.hex == bytes && amount.text(in: currency) == shown && Amount(bytes: amount.bytes) == amount
    )
  }

  @Test(arguments: [
    "", ".", "5.", "1,000", "1 000", "€5", "+5", "1.2.3", "٥", "99999999999999999999999", "NaN",
  ])
  func refusesWhatIsNoAmount(_ text: String) {
    #expect(errorCode { try Amount(text, exponent: 2) } == .invalidInput)
  }

  @Test(arguments: [("12/30", "301231"), ("02/28", "280229"), ("02/2027", "270228"), (" 04 / 31", "310430")])
  func anExpiryIsTheMonthsLastDay(text: String, bytes: String) throws {
    #expect(try Expiry(text).bytes.hex == bytes)
  }

  @Test(arguments: ["13/30", "00/30", "1230", "12/3", "30/12", "12/30/2026", "12/1999", "Dec-30", "+1/30"])
  func refusesWhatIsNoExpiry(_ text: String) { #expect(errorCode { try Expiry(text) } == .invalidInput) }
}
