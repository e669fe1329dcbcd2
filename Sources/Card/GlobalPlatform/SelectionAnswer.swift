import ISO7816
import Support

/// What an application says of itself when it is selected (GlobalPlatform 2.3.1, 11.9.3.1).
package struct SelectionAnswer {
  private static let productionDataTag: UInt32 = 0x9F6E

  private let fci: Bytes

  package init(_ fci: Bytes) {
    self.fci = fci
  }

  package var name: Bytes? { TLV.find(Tag.selectedName, in: fci) }

  package var productionData: Bytes? { TLV.find(Self.productionDataTag, in: fci) }

  package var largestDataField: Int? {
    guard let value = TLV.find(Tag.largestDataField, in: fci) else { return nil }
    return Int(clamping: value.bigEndianValue)
  }
}
