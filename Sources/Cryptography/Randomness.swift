import COpenSSL
import Support

/// A source of random bytes. Tests inject one that repeats a recorded challenge.
package struct Randomness: Sendable {
  package let bytes: @Sendable (_ count: Int) throws -> Bytes

  package init(_ bytes: @escaping @Sendable (_ count: Int) throws -> Bytes) { self.bytes = bytes }

  /// OpenSSL's generator.
  package static let system = Randomness { count in
    var bytes = Bytes(repeating: 0, count: count)
    try OpenSSL.check(RAND_bytes(&bytes, Int32(count)), "make random bytes")
    return bytes
  }
}
