internal import Glibc

/// Strings on C's heap, which a C library may keep or free.
package enum CString {
  /// `nil` if there is no memory.
  package static func copy(_ text: String) -> UnsafeMutablePointer<CChar>? { strdup(text) }

  /// Frees a copy, or a string that a C library has handed over.
  package static func release(_ string: UnsafeMutablePointer<CChar>?) { free(string) }
}

extension String {
  /// The text before the first NUL.
  init(terminated buffer: [CChar]) {
    let bytes = buffer.prefix { $0 != 0 }.map(UInt8.init(bitPattern:))
    self.init(decoding: bytes, as: UTF8.self)
  }
}
