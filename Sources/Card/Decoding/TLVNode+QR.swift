import Support

extension TLVNode {
  private static let qrNames: [String: String] = [
    "85": "Payload format indicator", "62": "Common data template",
    "63": "Application specific transparent template",
    "64": "Common data transparent template", "5F50": "Issuer URL", "9F19": "Token requestor ID",
    "9F24": "Payment account reference", "9F25": "Last four digits of the PAN",
  ]

  /// The tree with the names that tags have in a consumer-presented QR payload, which are not ISO's.
  package var inQRPayload: TLVNode {
    let number = UInt32(tag, radix: 16) ?? 0
    return TLVNode(
      tag: tag, name: Self.qrNames[tag] ?? TagNames.name(of: number, inside: 0x70), value: value,
      children: children?.map(\.inQRPayload))
  }
}
