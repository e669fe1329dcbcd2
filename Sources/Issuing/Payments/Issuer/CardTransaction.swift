import EMV
import ISO7816
import Support

/// Whether the holder proved who they are.
package enum HolderVerification: String {
  case none, device
  /// Not verified, though the amount calls for it.
  case required
}

/// An online request as its issuer gets it: the account, and the data that the cryptogram covers.
package struct CardTransaction {
  package enum Channel: String {
    case terminal, qr, web
  }

  /// What cryptogram version 18 covers, in order, before the issuer application data.
  private static let signedObjects: [(tag: UInt32, size: Int)] = [
    (0x9F02, 6), (0x9F03, 6), (0x9F1A, 2), (0x95, 5), (0x5F2A, 2), (0x9A, 3), (0x9C, 1), (0x9F37, 4),
    (0x82, 2),
    (0x9F36, 2),
  ]
  private static let cryptogramVersion: UInt8 = 18
  private static let sizeLimit = 4096

  package let number: CardNumber
  let sequence: String
  /// No cryptogram covers it.
  let expiry: Expiry?
  package let amount: Amount
  package let currency: Currency
  package let counter: UInt16
  package let cryptogram: Bytes
  let signedData: Bytes
  /// At least seven bytes: a length, the key index, the cryptogram version and the card's verification results.
  private let issuerData: Bytes

  var keyIndex: UInt8 { issuerData[1] }
  /// The type is read from what the cryptogram covers, so that a decline cannot be relabelled on the way.
  var isOnlineRequest: Bool { issuerData[4] & 0xF0 == 0xA0 }
  package var holderVerification: HolderVerification {
    issuerData[4] & 0x04 != 0 ? .device : issuerData[5] & 0x08 != 0 ? .required : .none
  }
  package var channel: Channel { [1: .qr, 2: .web][issuerData[6]] ?? .terminal }
  package var discretionaryData: Bytes { Bytes(issuerData.dropFirst(8)) }

  /// Reads a QR payload, or EMV data objects in any order and in any templates.
  package init(_ bytes: Bytes) throws(SeshellError) {
    guard bytes.count <= Self.sizeLimit else { throw Self.fault("is longer than \(Self.sizeLimit) bytes") }
    let objects: [TLV]
    if bytes.first == 0x85 {
      let applications = try ConsumerPayload(bytes).applications.map { Self.primitives(in: $0) }
      objects = applications.first { $0.contains { $0.tag == 0x9F26 } } ?? applications[0]
    } else {
      guard let parsed = try? TLV.parse(bytes) else { throw Self.fault("is not whole BER-TLV") }
      objects = Self.primitives(in: parsed)
    }
    func optional(_ tag: UInt32, _ sizes: ClosedRange<Int>) throws(SeshellError) -> Bytes? {
      let values = Set(objects.filter { $0.tag == tag }.map(\.value))
      guard values.count <= 1 else { throw Self.fault("has different objects \(tag.tagText)") }
      guard values.allSatisfy({ sizes.contains($0.count) }) else {
        throw Self.fault("has an object \(tag.tagText) of the wrong length")
      }
      return values.first
    }
    func required(_ tag: UInt32, _ sizes: ClosedRange<Int>) throws(SeshellError) -> Bytes {
      guard let value = try optional(tag, sizes) else { throw Self.fault("lacks the object \(tag.tagText)") }
      return value
    }

    let track = try optional(0x57, 1...19)?.hex.split(separator: "D", maxSplits: 1).map(String.init)
    guard let digits = try optional(0x5A, 1...10)?.bcdDigits ?? track?.first else {
      throw Self.fault("lacks an account number (5A or 57)")
    }
    number = try CardNumber(digits, subject: "The transaction's card number")
    sequence = try optional(0x5F34, 1...1)?.hex ?? "00"
    guard sequence.isDecimal else { throw Self.fault("has a sequence number (5F34) that is not decimal") }
    let trackDate = track?.dropFirst().first.flatMap { try? Bytes(hex: $0.prefix(4) + "01") }
    let date = try optional(0x5F24, 3...3) ?? trackDate
    expiry = date.flatMap(Expiry.init(bytes:))
    guard (expiry == nil) == (date == nil) else { throw Self.fault("has an expiry date that is no date") }

    cryptogram = try required(0x9F26, 8...8)
    issuerData = try required(0x9F10, 7...32)
    guard issuerData[2] == Self.cryptogramVersion else {
      throw Self.fault(
        "has cryptogram version \(issuerData[2]), and only \(Self.cryptogramVersion) is supported")
    }
    signedData =
      try Self.signedObjects.map { tag, size throws(SeshellError) in try required(tag, size...size) }.joined()
      + issuerData
    guard let amount = Amount(bytes: try required(0x9F02, 6...6)) else {
      throw Self.fault("has an amount (9F02) that is not decimal")
    }
    self.amount = amount
    currency = try Currency(required(0x5F2A, 2...2).hex, subject: "The transaction's currency (5F2A)")
    counter = UInt16(try required(0x9F36, 2...2).bigEndianValue)
  }

  private static func primitives(in objects: [TLV], depth: Int = TLV.depthLimit) -> [TLV] {
    objects.flatMap { object in
      object.isConstructed && depth > 1
        ? primitives(in: TLV.parseLeading(object.value).objects, depth: depth - 1) : [object]
    }
  }

  private static func fault(_ complaint: String) -> SeshellError {
    SeshellError(
      .invalidInput, "The transaction \(complaint). Give all of what `tap`, `qr` or the card returned.")
  }
}
