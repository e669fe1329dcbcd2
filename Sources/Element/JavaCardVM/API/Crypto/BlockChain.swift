import Cryptography
import Support

/// A message on its way through DES or AES in ECB or CBC, for a cipher or a MAC.
struct BlockChain {
  /// `nil` is all zeros.
  var iv: Bytes?
  private var pending = Bytes()
  private var hasInput = false

  init(iv: Bytes? = nil) { self.iv = iv }

  /// The output for as many blocks as are complete.
  mutating func update(_ input: Bytes, _ key: SymmetricKey, _ algorithm: CipherAlgorithm, isEncrypting: Bool)
    throws
    -> Bytes
  {
    // The last block may hold padding, which must not be written.
    let keepsLast = !isEncrypting && (algorithm.padding == .marker || algorithm.padding == .pkcs5)
    let blocks = take(input, blockSize: algorithm.blockSize, keepingLast: keepsLast)
    return try run(blocks, key, isChained: algorithm.isChained, isEncrypting: isEncrypting)
  }

  /// The rest of the output.
  consuming func finish(_ input: Bytes, _ key: SymmetricKey, _ algorithm: CipherAlgorithm, isEncrypting: Bool)
    throws
    -> Bytes
  {
    let size = algorithm.blockSize
    pending += input
    let blocks = try padded(isEncrypting ? algorithm.padding : .none, blockSize: size)
    let output = try run(blocks, key, isChained: algorithm.isChained, isEncrypting: isEncrypting)
    if isEncrypting { return output }
    switch algorithm.padding {
    case .marker: if let message = output.unpadded(blockSize: size) { return message }
    case .pkcs5:
      let gap = Int(output.last ?? 0)
      if (1...size).contains(gap), output.suffix(gap).allSatisfy({ $0 == gap }) {
        return output.dropLast(gap)
      }
    // Zeros cannot be told from data, and stay.
    default: return output
    }
    throw JavaException.crypto(.illegalUse)
  }

  /// Adds to a MAC. The last block waits, since the retail MAC gives it another key.
  mutating func absorb(_ input: Bytes, _ key: SymmetricKey) throws {
    let blocks = take(input, blockSize: key.algorithm.blockSize, keepingLast: true)
    _ = try run(blocks, key, isChained: true, isEncrypting: true)
  }

  /// The MAC of ISO/IEC 9797-1, by algorithm 1 or 3 as the padding tells.
  func mac(_ key: SymmetricKey, _ padding: CipherPadding) throws -> Bytes {
    let blocks = try padded(padding, blockSize: key.algorithm.blockSize)
    return try padding.isRetail ? key.retailMAC(blocks, iv: iv) : key.cbcMAC(blocks, iv: iv)
  }

  private mutating func take(_ input: Bytes, blockSize size: Int, keepingLast: Bool) -> Bytes {
    var blocks = pending + input
    let partial = blocks.count % size
    let heldBack = keepingLast && partial == 0 ? size : partial
    pending = blocks.suffix(heldBack)
    blocks.removeLast(pending.count)
    hasInput = hasInput || !input.isEmpty
    return blocks
  }

  private mutating func run(_ blocks: Bytes, _ key: SymmetricKey, isChained: Bool, isEncrypting: Bool) throws
    -> Bytes
  {
    guard !blocks.isEmpty else { return [] }
    let mode: SymmetricKey.Mode = isChained ? .cbc(iv: iv) : .ecb
    let output = try isEncrypting ? key.encrypt(blocks, mode) : key.decrypt(blocks, mode)
    iv = Bytes((isEncrypting ? output : blocks).suffix(key.algorithm.blockSize))
    return output
  }

  /// The end of the message as whole blocks.
  private func padded(_ padding: CipherPadding, blockSize size: Int) throws -> Bytes {
    let gap = size - pending.count % size
    let isEmpty = pending.isEmpty && !hasInput
    switch padding {
    case .zeros, .retailZeros: return pending + Bytes(repeating: 0, count: isEmpty ? size : gap % size)
    case .marker, .retailMarker: return pending.padded(toBlocksOf: size)
    case .pkcs5: return pending + Bytes(repeating: UInt8(gap), count: gap)
    default:
      guard gap == size, !isEmpty else { throw JavaException.crypto(.illegalUse) }
      return pending
    }
  }
}
