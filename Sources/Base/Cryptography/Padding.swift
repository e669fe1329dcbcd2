import Support

extension [UInt8] {
  /// The bytes, `80`, and zeros up to a whole block (ISO/IEC 9797-1, padding method 2).
  package func padded(toBlocksOf size: Int) -> Bytes {
    self + [0x80] + Bytes(repeating: 0, count: size - 1 - count % size)
  }

  /// The bytes before that padding, or `nil` if the last block does not end in it.
  package func unpadded(blockSize size: Int) -> Bytes? {
    guard let marker = lastIndex(where: { $0 != 0 }), self[marker] == 0x80, count - marker <= size else {
      return nil
    }
    return Bytes(self[..<marker])
  }
}
