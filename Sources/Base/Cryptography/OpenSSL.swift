import COpenSSL
import Support

/// Turns OpenSSL's failures into errors.
enum OpenSSL {
  /// Throws unless `result` is OpenSSL's success.
  static func check(_ result: Int32, _ operation: String) throws(SeshellError) {
    if result <= 0 { throw failure(operation) }
  }

  static func require<Pointer>(_ pointer: Pointer?, _ operation: String) throws(SeshellError) -> Pointer {
    guard let pointer else { throw failure(operation) }
    return pointer
  }

  /// The error for the last failure. It empties OpenSSL's queue, so that a later call does not report it.
  static func failure(_ operation: String) -> SeshellError {
    let reason = ERR_reason_error_string(ERR_peek_last_error()).map { String(cString: $0) }
    ERR_clear_error()
    return SeshellError(.internalError, "OpenSSL could not \(operation): \(reason ?? "no reason given").")
  }

  /// The DER that an `i2d_` function makes.
  static func encoded(
    _ encode: (UnsafeMutablePointer<UnsafeMutablePointer<UInt8>?>) -> Int32
  ) throws(SeshellError) -> Bytes {
    var buffer: UnsafeMutablePointer<UInt8>?
    let count = encode(&buffer)
    try check(count, "encode DER")
    defer { shim_clear_free(buffer, Int(count)) }
    return Bytes(UnsafeBufferPointer(start: buffer, count: Int(count)))
  }

  /// The text that `write` puts into a BIO.
  static func text(_ write: (OpaquePointer) -> Int32) throws(SeshellError) -> String {
    let bio = try require(BIO_new(BIO_s_mem()), "allocate a buffer")
    defer { BIO_free(bio) }
    guard write(bio) >= 0 else { throw failure("write text") }
    var start: UnsafeMutablePointer<CChar>?
    let count = shim_bio_contents(bio, &start)
    return String(decoding: UnsafeRawBufferPointer(start: start, count: count), as: UTF8.self)
  }
}
