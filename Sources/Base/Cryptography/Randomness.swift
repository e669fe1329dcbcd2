import COpenSSL
import Dispatch
import Support

/// A source of random bytes. Tests inject one that repeats a recorded challenge.
package struct Randomness: Sendable {
  package let bytes: @Sendable (_ count: Int) throws -> Bytes

  package init(_ bytes: @escaping @Sendable (_ count: Int) throws -> Bytes) { self.bytes = bytes }

  /// Starts OpenSSL on another thread. That takes milliseconds, which can pass while a card is being opened.
  package static func prepare() { DispatchQueue.global().async { RAND_status() } }

  /// OpenSSL's generator.
  package static let system = Randomness { count in
    var bytes = Bytes(repeating: 0, count: count)
    try OpenSSL.check(RAND_bytes(&bytes, Int32(count)), "make random bytes")
    return bytes
  }
}
