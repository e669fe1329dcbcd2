import Support

extension API {
  static let cipherClasses: [JavaClass] = [
    keyEncryption, cipher, cipherObject, oneShotCipher, aeadCipher, aeadObject,
  ]

  static let cipher: JavaClass = Package.crypto.declareClass(
    1, "Cipher",
    statics: [
      .function(0, "getInstance", cells: 2) { call in try newCipher(code: UInt16(call.byte(0)), call) },
      .constructor(1),
      .function(2, "getInstance", cells: 3) { call in try newCipher(code: cipherCode(call), call) },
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
    _ = try offered(CipherAlgorithm(code: code)) { algorithm in
      call.machine.platform.hasKeyedOneShots && !algorithm.isAuthenticated
    }
    return code
  }

  static let cipherMethods: [NativeMethod] = [
    .function(1, "doFinal", cells: 6) { call in
      try call.put(CipherObject(call).process(call.message(), isFinal: true), 4)
    },
    .function(2, "getAlgorithm", cells: 1) { call in .byte(try CipherObject(call).algorithm.constant) },
    .procedure(3, "init", cells: 3) { call in
      try CipherObject(call).start(call.reference(1), mode: call.byte(2), iv: nil)
    },
    .procedure(4, "init", cells: 6) { call in
      try CipherObject(call).start(call.reference(1), mode: call.byte(2), iv: call.bytes(3))
    },
    .function(5, "update", cells: 6) { call in
      try call.put(CipherObject(call).process(call.message(), isFinal: false), 4)
    },
    .function(6, "getCipherAlgorithm", cells: 1) { call in
      .byte(try CipherObject(call).algorithm.primitive.rawValue)
    },
    .function(7, "getPaddingAlgorithm", cells: 1) { call in
      .byte(try CipherObject(call).algorithm.padding.rawValue)
    },
  ]

  /// The code for the arguments cipher and padding.
  private static func cipherCode(_ call: Call) throws -> UInt16 {
    let cipher = try call.byte(0)
    guard cipher != 0 else { throw JavaException.crypto(.noSuchAlgorithm) }
    let padding = try call.byte(1)
    return UInt16(cipher) << 8 | UInt16(padding)
  }

  private static func newCipher(code: UInt16, _ call: Call) throws -> Slot {
    let algorithm = try offered(CipherAlgorithm(code: code), if: call.machine.platform.offers)
    return try call.newAlgorithm(algorithm.isAuthenticated ? aeadObject : cipherObject, code: code)
  }
}
