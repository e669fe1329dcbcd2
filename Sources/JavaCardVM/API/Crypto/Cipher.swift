import Support

extension API {
  static let cipherClasses: [JavaClass] = [
    keyEncryption, cipher, cipherObject, oneShotCipher, aeadCipher, aeadObject,
  ]

  static let cipher: JavaClass = Package.crypto.declareClass(
    1, "Cipher",
    statics: [
      .function(0, "getInstance", cells: 2) { try newCipher(code: UInt16($0.byte(0)), $0) },
      .constructor(1),
      .function(2, "getInstance", cells: 3) { try newCipher(code: cipherCode($0), $0) },
    ],
    virtuals: cipherMethods.map(\.abstract))

  /// Three cells, which `CipherObject` describes.
  static let cipherObject = Package.crypto.declareClass(
    256, "Cipher", extends: cipher, cells: 3, references: 1..<2, virtuals: cipherMethods)

  /// It is no `AEADCipher`, and so could never give a tag.
  static let oneShotCipher: JavaClass = OneShot.cipher.declare(
    2, in: .crypto, extends: cipher, methods: cipherMethods, argumentCells: 2
  ) { call in
    let code = try cipherCode(call)
    _ = try offered(CipherAlgorithm(code: code)) {
      call.machine.platform.hasKeyedOneShots && !$0.isAuthenticated
    }
    return code
  }

  static let cipherMethods: [NativeMethod] = [
    .function(1, "doFinal", cells: 6) {
      try $0.put(CipherObject($0).process($0.message(), isFinal: true), 4)
    },
    .function(2, "getAlgorithm", cells: 1) { .byte(try CipherObject($0).algorithm.constant) },
    .procedure(3, "init", cells: 3) {
      try CipherObject($0).start($0.reference(1), mode: $0.byte(2), iv: nil)
    },
    .procedure(4, "init", cells: 6) {
      try CipherObject($0).start($0.reference(1), mode: $0.byte(2), iv: $0.bytes(3))
    },
    .function(5, "update", cells: 6) {
      try $0.put(CipherObject($0).process($0.message(), isFinal: false), 4)
    },
    .function(6, "getCipherAlgorithm", cells: 1) { .byte(try CipherObject($0).algorithm.primitive.rawValue) },
    .function(7, "getPaddingAlgorithm", cells: 1) { .byte(try CipherObject($0).algorithm.padding.rawValue) },
  ]

  /// The code for the arguments cipher and padding.
  private static func cipherCode(_ call: Call) throws -> UInt16 {
    try UInt16(offered(call.byte(0)) { $0 != 0 }) << 8 | UInt16(call.byte(1))
  }

  private static func newCipher(code: UInt16, _ call: Call) throws -> Slot {
    let algorithm = try offered(CipherAlgorithm(code: code), if: call.machine.platform.offers)
    return try call.newAlgorithm(algorithm.isAuthenticated ? aeadObject : cipherObject, code: code)
  }
}
