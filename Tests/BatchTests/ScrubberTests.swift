import EMV
import Masking
import Support
import Testing

@testable import Batch

struct ScrubberTests {
  private let scrubber = Scrubber(
    columns: [
      .init(name: "pin", isSecret: true), .init(name: "number", isPrivate: true),
      .init(name: "PAN", isCardNumber: true),
      .init(name: "note"),
    ],
    cells: ["1234", "0042", "4000-0000-0000-0001", "paid by 5555555555554444 12/29"])

  @Test func cellsAreMasked() {
    #expect(scrubber.shownCells == ["****", "****", "****-****-****-0001", "paid by ************4444 12/29"])
  }

  @Test func secretsLeaveMessagesInEveryForm() {
    #expect(scrubber.message("Expected 1234, not 2031323334.") == "Expected ****, not 20****.")
    #expect(scrubber.message("> 8010000004261234FF") == "> 801000000426****FF")
    #expect(scrubber.message("4000000000000001D2912") == "****-****-****-0001D2912")
  }

  @Test func aKeyThatHappensToHoldTheDigitsStaysWhole() {
    let point = "04AB12340042CD4111111111111111EF"
    #expect(scrubber.export(point, isDeliberate: false) == point)
  }

  @Test func onlyTheScriptItselfCanExportAPrivateField() {
    #expect(
      [true, false].map { scrubber.export("0042 1234", isDeliberate: $0) } == ["0042 ****", "**** ****"])
  }

  @Test(arguments: ["100000000008", "8944500102198304826", "490154203237518", "356938035643809"])
  func theLuhnCheckAloneMakesNoPaymentCard(number: String) {
    #expect(CardNumber.passesLuhn(number))
    #expect(scrubber.export(number, isDeliberate: true) == number)
  }

  @Test(arguments: ["4222222222222", "378282246310005", "2223003122003222", "6011 1111 1111 1117"])
  func aPaymentNetworksNumberIsMaskedWhereverItStands(number: String) {
    #expect(scrubber.message("see \(number).").filter(\.isNumber) == number.suffix(4))
  }

  @Test func namesSayWhatIsSecret() {
    let secret = [
      "PIN", "admin_pin", "admin-pin", "pin2", "PinCode", "enc_key", "AdminPIN", "transportKey", "adm1",
      "cvv2",
      "userPIN", "newPINBlock", "pinblock", "PINs", "pwd", "passwd", "dbPass", "OPc", "KI",
    ]
    let plain = ["public_key", "publicKey", "shipping", "keynote", "keyVersion", "passport", "pass_number"]
    #expect((secret + plain).filter(SecretName.isSecret) == secret)
    #expect(["pan", "cardPAN", "company", "panel"].filter(SecretName.isCardNumber) == ["pan", "cardPAN"])
  }
}
