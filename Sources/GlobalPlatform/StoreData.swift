import ISO7816
import Support

extension CardChannel {
  /// Sends one data grouping (DGI) by STORE DATA, in as many blocks as it needs (GlobalPlatform 2.3.1, 11.11).
  ///
  /// Blocks are numbered from the opening of the channel, or from the last call with `isLast`.
  /// - Parameter isEncrypted: Whether `value` is already encrypted under the data encryption key.
  package func storeData(dgi: UInt16, value: Bytes, isEncrypted: Bool, isLast: Bool) throws {
    let length = value.count < 0xFF ? value.count.bigEndianBytes(1) : [0xFF] + value.count.bigEndianBytes(2)
    let blocks = (dgi.bigEndianBytes(2) + length + value).chunks(of: capacity)
    guard storeBlock + blocks.count <= 256 else {
      throw SeshellError(
        .invalidInput, "STORE DATA numbers only 256 blocks. End the sequence earlier with --last.")
    }
    for (index, block) in blocks.enumerated() {
      let ends = isLast && index == blocks.count - 1
      let command = try CommandAPDU(
        cla: 0x80, ins: 0xE2, p1: 0x08 | (isEncrypted ? 0x60 : 0) | (ends ? 0x80 : 0), p2: UInt8(storeBlock),
        data: block)
      try transmit(command).accepted("STORE DATA for DGI \(dgi.hex)")
      storeBlock = ends ? 0 : storeBlock + 1
    }
  }
}

extension [UInt8] {
  func chunks(of size: Int) -> [Bytes] {
    stride(from: 0, to: count, by: size).map { Bytes(self[$0...].prefix(size)) }
  }

  /// The bytes behind their length, as the fields of INSTALL are written.
  var lengthPrefixed: Bytes { TLV.encodedLength(count) + self }
}
