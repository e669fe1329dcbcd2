import Support

/// CBC and CMAC for a device that offers only single blocks, as a YubiHSM 2 has no CMAC.
///
/// OpenSSL's modes need the key itself, so the chaining is done here and the device encrypts each block.
extension SecretHolder {
  /// CBC (NIST SP 800-38A, 6.2) over whole blocks.
  func cbcFromECB(_ data: Bytes, iv: Bytes, encrypting: Bool) throws(SeshellError) -> Bytes {
    guard encrypting else { return xor(try ecb(data, encrypting: false), iv + data) }
    var output = Bytes()
    var previous = iv
    for start in stride(from: 0, to: data.count, by: algorithm.blockSize) {
      let block = Bytes(data[start..<(start + algorithm.blockSize)])
      previous = try ecb(xor(block, previous), encrypting: true)
      output += previous
    }
    return output
  }

  /// CMAC (NIST SP 800-38B, 6.1 and 6.2).
  func cmacFromECB(_ data: Bytes) throws(SeshellError) -> Bytes {
    let blockSize = algorithm.blockSize
    let zeros = Bytes(repeating: 0, count: blockSize)
    var subkey = nextSubkey(after: Secret(wiping: try ecb(zeros, encrypting: true)))
    var message = data
    if data.isEmpty || !data.count.isMultiple(of: blockSize) {
      subkey = nextSubkey(after: subkey)
      message = data.padded(toBlocksOf: blockSize)
    }
    let lastBlock = subkey.withBytes { xor(Bytes(message.suffix(blockSize)), $0) }
    let chain = try cbcFromECB(message.dropLast(blockSize) + lastBlock, iv: zeros, encrypting: true)
    return Bytes(chain.suffix(blockSize))
  }

  /// Shifts left by one bit and folds the bit that falls out back in, with no branch on the secret.
  private func nextSubkey(after subkey: Secret) -> Secret {
    // The constants R128 and R64 of SP 800-38B, 5.3.
    let reduction: UInt8 = algorithm == .aes ? 0x87 : 0x1B
    return subkey.withBytes { bytes in
      var shifted = bytes.map { $0 << 1 }
      for index in bytes.indices.dropLast() {
        shifted[index] |= bytes[index + 1] >> 7
      }
      shifted[bytes.count - 1] ^= reduction * (bytes[0] >> 7)
      return Secret(wiping: shifted)
    }
  }

  /// As long as the shorter of the two.
  private func xor(_ left: Bytes, _ right: Bytes) -> Bytes { zip(left, right).map(^) }
}
