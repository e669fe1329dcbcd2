import COpenSSL
import Support

/// Lends OpenSSL's big numbers to one calculation, and wipes them afterwards.
final class CardArithmetic {
  let context: OpaquePointer
  private var numbers: [OpaquePointer] = []

  private init(_ context: OpaquePointer) { self.context = context }

  deinit {
    numbers.forEach(BN_clear_free)
    BN_CTX_free(context)
    ERR_clear_error()
  }

  /// The result of `body`, or `nil` if any of its steps fails.
  static func run<Result>(_ body: (CardArithmetic) throws -> Result?) -> Result? {
    guard let arithmetic = BN_CTX_secure_new().map(CardArithmetic.init) else { return nil }
    return withExtendedLifetime(arithmetic) { try? body(arithmetic) }
  }

  /// An unsigned big-endian number.
  func number(_ bytes: Bytes = []) throws(SeshellError) -> OpaquePointer {
    let number = try OpenSSL.require(BN_bin2bn(bytes, Int32(bytes.count), nil), "allocate a number")
    numbers.append(number)
    return number
  }

  /// The number that an OpenSSL function writes to its first argument.
  func result(_ operation: (OpaquePointer) throws -> Int32) throws -> OpaquePointer {
    let result = try number()
    try OpenSSL.check(operation(result), "calculate")
    return result
  }
}

extension KeyPointer {
  /// The result of `body` with a context for this key. A failure leaves nothing in OpenSSL's queue.
  func withOperation<Result>(_ body: (OpaquePointer) -> Result?) -> Result? {
    guard let context = EVP_PKEY_CTX_new_from_pkey(nil, raw, nil) else { return nil }
    defer {
      EVP_PKEY_CTX_free(context)
      ERR_clear_error()
    }
    return body(context)
  }
}

extension [UInt8] {
  /// What a call writes to a buffer that is large enough for any block, point or signature of a card's keys.
  init?(writtenBy write: (UnsafeMutablePointer<UInt8>, UnsafeMutablePointer<Int>) -> Int32) {
    var bytes = Bytes(repeating: 0, count: 1024)
    var count = 1024
    guard write(&bytes, &count) > 0 else { return nil }
    self = Bytes(bytes[..<count])
  }
}
