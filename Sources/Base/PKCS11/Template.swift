import CPKCS11
import Support

/// The attributes of an object, to make one or to search for one.
typealias Template = [CK_ATTRIBUTE_TYPE: Bytes]

extension [UInt8] {
  static let yes: Bytes = [1]
  static let no: Bytes = [0]

  /// A number or a structure as it lies in memory, which is how PKCS#11 takes it.
  static func native(_ value: some BitwiseCopyable) -> Bytes {
    Swift.withUnsafeBytes(of: value) { Bytes($0) }
  }

  /// The `CK_ULONG` that these bytes are, if they are one.
  var nativeNumber: CK_ULONG? {
    count == MemoryLayout<CK_ULONG>.size ? withUnsafeBytes { $0.loadUnaligned(as: CK_ULONG.self) } : nil
  }
}

extension Template {
  /// Lends the attributes to `body` as a C array and its length.
  func withArray<Result>(_ body: (UnsafeMutablePointer<CK_ATTRIBUTE>?, CK_ULONG) -> Result) -> Result {
    var attributes = map { type, value in
      let copy = UnsafeMutableRawPointer.allocate(byteCount: value.count, alignment: 8)
      copy.copyMemory(from: value, byteCount: value.count)
      return CK_ATTRIBUTE(type: type, pValue: copy, ulValueLen: CK_ULONG(value.count))
    }
    defer { for attribute in attributes { attribute.pValue.deallocate() } }
    return attributes.withUnsafeMutableBufferPointer { body($0.baseAddress, CK_ULONG($0.count)) }
  }

  func adding(_ other: Template) -> Template { merging(other) { _, new in new } }
}

/// An algorithm and its parameter.
struct Mechanism {
  let type: CK_MECHANISM_TYPE
  let parameter: Bytes

  init(_ type: CK_MECHANISM_TYPE, _ parameter: Bytes = []) {
    self.type = type
    self.parameter = parameter
  }

  func withPointer<Result>(_ body: (UnsafeMutablePointer<CK_MECHANISM>) -> Result) -> Result {
    var copy = parameter
    return copy.withUnsafeMutableBytes { bytes in
      let start = bytes.isEmpty ? nil : bytes.baseAddress
      var mechanism = CK_MECHANISM(mechanism: type, pParameter: start, ulParameterLen: CK_ULONG(bytes.count))
      return body(&mechanism)
    }
  }
}
