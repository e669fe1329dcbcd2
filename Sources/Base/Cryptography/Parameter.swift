import COpenSSL
import Support

/// One entry of the parameter arrays that OpenSSL 3 takes.
enum Parameter {
  case text(String, String)
  case bytes(String, Bytes)
  case number(String, UInt64)
  /// An unsigned big-endian number of any size.
  case integer(String, Bytes)
}

extension [Parameter] {
  /// Lends the parameters to `body` as a terminated C array, whose storage is wiped afterwards.
  func withArray<Result>(_ body: (UnsafeMutablePointer<OSSL_PARAM>?) -> Result) -> Result {
    var buffers: [UnsafeMutableRawBufferPointer] = []
    defer {
      for buffer in buffers {
        OPENSSL_cleanse(buffer.baseAddress, buffer.count)
        buffer.deallocate()
      }
    }
    func stored(_ bytes: some Collection<UInt8>) -> UnsafeMutableRawPointer? {
      let buffer = UnsafeMutableRawBufferPointer.allocate(byteCount: bytes.count + 1, alignment: 8)
      buffer.initializeMemory(as: UInt8.self, repeating: 0)
      buffer.copyBytes(from: bytes)
      buffers.append(buffer)
      return buffer.baseAddress
    }
    func string(_ text: String) -> UnsafeMutablePointer<CChar>? {
      stored(text.utf8)?.assumingMemoryBound(to: CChar.self)
    }
    /// OpenSSL takes a number in the machine's byte order.
    func nativeOrder(_ bigEndian: Bytes) -> UnsafeMutablePointer<UInt8>? {
      let isLittleEndian = 1.littleEndian == 1
      let copy = isLittleEndian ? stored(bigEndian.reversed()) : stored(bigEndian)
      return copy?.assumingMemoryBound(to: UInt8.self)
    }
    var array: [OSSL_PARAM] = map { parameter in
      switch parameter {
      case .text(let name, let text): OSSL_PARAM_construct_utf8_string(string(name), string(text), 0)
      case .bytes(let name, let bytes):
        OSSL_PARAM_construct_octet_string(string(name), stored(bytes), bytes.count)
      case .integer(let name, let bytes):
        OSSL_PARAM_construct_BN(string(name), nativeOrder(bytes), bytes.count)
      case .number(let name, let number):
        OSSL_PARAM_construct_uint64(
          string(name), Swift.withUnsafeBytes(of: number, stored)?.assumingMemoryBound(to: UInt64.self))
      }
    }
    array.append(OSSL_PARAM_construct_end())
    return array.withUnsafeMutableBufferPointer { body($0.baseAddress) }
  }
}

extension [UInt8] {
  /// The contents of an integer or a string.
  init(asn1String string: UnsafePointer<ASN1_STRING>) {
    self.init(
      UnsafeBufferPointer(start: ASN1_STRING_get0_data(string), count: Int(ASN1_STRING_length(string))))
  }

  /// Runs a `d2i_` function over the bytes.
  func decoded(_ decode: (UnsafeMutablePointer<UnsafePointer<UInt8>?>, Int) -> OpaquePointer?)
    -> OpaquePointer?
  {
    withUnsafeBufferPointer { buffer in
      var cursor = buffer.baseAddress
      return isEmpty ? nil : decode(&cursor, buffer.count)
    }
  }

  /// Runs a function that reads from a BIO over the bytes.
  func readAsFile(_ read: (OpaquePointer?) -> OpaquePointer?) -> OpaquePointer? {
    withUnsafeBytes { buffer in
      guard let bio = BIO_new_mem_buf(buffer.baseAddress, Int32(clamping: count)) else { return nil }
      defer { BIO_free(bio) }
      return read(bio)
    }
  }
}
