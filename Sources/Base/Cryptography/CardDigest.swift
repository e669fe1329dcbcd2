import COpenSSL
import Support

/// A hash that takes its input in parts, as an applet gives it.
package final class CardDigest {
  private enum Engine {
    case fresh(OpaquePointer)
    case resumed(UnsafeMutablePointer<shim_hash>)
  }

  private let size: Int
  private let engine: Engine

  package init(_ algorithm: CardHash) throws(SeshellError) {
    let context = try OpenSSL.require(EVP_MD_CTX_new(), "allocate a hash")
    size = algorithm.size
    engine = .fresh(context)
    try OpenSSL.check(
      EVP_DigestInit_ex2(context, EVP_get_digestbyname(algorithm.rawValue), nil), "start a hash")
  }

  /// Goes on from the `state` that SHA-1 or SHA-2 has after `count` bytes. Fails for another function, a state of
  /// the wrong size, or a count that is not a positive number of blocks.
  package init?(_ algorithm: CardHash, state: Bytes, after count: UInt64) {
    let width = algorithm.size > 32 ? 8 : 4
    let wordCount = algorithm == .sha1 ? 5 : 8
    let blockSize = UInt64(16 * width)
    // With words of 32 bits, the message's length in bits must fit 64.
    guard algorithm.isResumable, state.count == wordCount * width, count > 0, count.isMultiple(of: blockSize),
      width == 8 || count < 1 << 61
    else { return nil }
    let hash = UnsafeMutablePointer<shim_hash>.allocate(capacity: 1)
    let words = (0..<8).map { index in Bytes(state.dropFirst(index * width).prefix(width)).bigEndianValue }
    shim_hash_resume(hash, algorithm.size, words, count)
    size = algorithm.size
    engine = .resumed(hash)
  }

  deinit {
    switch engine {
    case .fresh(let context): EVP_MD_CTX_free(context)
    case .resumed(let hash): hash.deallocate()
    }
  }

  package func update(_ data: Bytes) throws(SeshellError) {
    switch engine {
    case .fresh(let context): try OpenSSL.check(EVP_DigestUpdate(context, data, data.count), "hash")
    case .resumed(let hash): try OpenSSL.check(shim_hash_update(hash, size, data, data.count), "hash")
    }
  }

  /// The hash of all the input, of which `rest` is the last. The object is spent afterwards.
  package func finish(_ rest: Bytes = []) throws(SeshellError) -> Bytes {
    try update(rest)
    var digest = Bytes(repeating: 0, count: size)
    switch engine {
    case .fresh(let context): try OpenSSL.check(EVP_DigestFinal_ex(context, &digest, nil), "hash")
    case .resumed(let hash): try OpenSSL.check(shim_hash_finish(hash, size, &digest), "hash")
    }
    return digest
  }
}
