import COpenSSL
import Support

/// Owns an OpenSSL key. OpenSSL lets threads share one that nobody changes.
final class KeyPointer: @unchecked Sendable {
  let raw: OpaquePointer

  init?(_ raw: OpaquePointer?) {
    guard let raw else {
      ERR_clear_error()
      return nil
    }
    self.raw = raw
    // Cards take points uncompressed, whatever form a file had.
    if EVP_PKEY_is_a(raw, "EC") == 1 {
      EVP_PKEY_set_utf8_string_param(raw, "point-format", "uncompressed")
      // Verifiers refuse certificates that spell a curve out.
      EVP_PKEY_set_utf8_string_param(raw, "encoding", "named_curve")
    }
  }

  /// A key of OpenSSL's `type` from its parts, or `nil` if they do not make one.
  convenience init?(type: String, selection: Int32, _ parameters: [Parameter]) {
    let context = EVP_PKEY_CTX_new_from_name(nil, type, nil)
    defer { EVP_PKEY_CTX_free(context) }
    var raw: OpaquePointer?
    if context != nil, EVP_PKEY_fromdata_init(context) > 0 {
      _ = parameters.withArray { EVP_PKEY_fromdata(context, &raw, selection, $0) }
    }
    self.init(raw)
  }

  deinit { EVP_PKEY_free(raw) }

  /// One of the key's numbers, big-endian: in `width` bytes, or else in as few as it needs.
  func number(_ name: String, width: Int? = nil) throws(SeshellError) -> Bytes {
    var number: OpaquePointer?
    defer { BN_clear_free(number) }
    try OpenSSL.check(EVP_PKEY_get_bn_param(raw, name, &number), "read a key")
    return try Bytes(number: number, width: width ?? (Int(BN_num_bits(number)) + 7) / 8)
  }
}

extension [UInt8] {
  /// A BIGNUM, big-endian, in `width` bytes.
  init(number: OpaquePointer?, width: Int) throws(SeshellError) {
    self.init(repeating: 0, count: width)
    guard BN_bn2binpad(number, &self, Int32(width)) == width else { throw OpenSSL.failure("encode a number") }
  }
}
