import Cryptography
import Support

// `Signature` and `KeyAgreement`, both on elliptic curves.
extension API {
  static let ellipticClasses = [signature, ecdsaObject, macObject, keyAgreement, ecdhObject]

  /// By their `Signature.ALG_` constants.
  private static let ecdsaDigests: [UInt8: Digest] = [
    17: .sha1, 33: .sha256, 34: .sha384, 37: .sha224, 38: .sha512,
  ]

  static let signature: JavaClass = Package.security.declareClass(
    15, "Signature",
    statics: [
      .function(0, "getInstance", cells: 2) {
        try desMACs[$0.byte(0)] != nil
          ? $0.newAlgorithm(macObject, supported: desMACs.keys)
          : $0.newAlgorithm(ecdsaObject, supported: ecdsaDigests.keys)
      },
      .constructor(1),
    ],
    virtuals: signatureMethods.map(\.abstract))

  /// Two cells: the algorithm, and the key, whose class tells signing from verifying.
  private static let ecdsaObject = Package.security.declareClass(
    261, "Signature", extends: signature, cells: 2, references: 1..<2, virtuals: signatureMethods)

  private static let signatureMethods: [NativeMethod] = [
    getAlgorithm(1),
    .function(2, "getLength", cells: 1) { call in
      // The longest DER: a sequence of two integers, each with a sign byte.
      let bits = try call.key(of: call.heap[call.cell(1)].dispatchClass).bits
      let contents = 2 * (bits / 8 + 3)
      return .short(contents + (contents < 128 ? 2 : 3))
    },
    .procedure(3, "init", cells: 3) { call in
      let mode = try call.byte(2)
      guard mode == 1 || mode == 2 else { throw JavaException.crypto(.illegalValue) }
      try call.adoptKey(of: mode == 1 ? ecPrivateKeyObject : ecPublicKeyObject)
    },
    // ECDSA takes no initialization data.
    .procedure(4, "init", cells: 6) { _ in throw JavaException.crypto(.illegalValue) },
    .function(5, "sign", cells: 6) { call in
      let key = try call.key(of: ecPrivateKeyObject)
      return try sign(call.finishDigest(call.algorithm(in: ecdsaDigests), with: call.bytes(1)), key, call)
    },
    .procedure(6, "update", cells: 4) { call in
      _ = try call.key(of: call.heap[call.cell(1)].dispatchClass)
      try call.updateDigest(call.algorithm(in: ecdsaDigests), with: call.bytes(1))
    },
    .function(7, "verify", cells: 7) { call in
      let key = try call.key(of: ecPublicKeyObject)
      return try verify(call.finishDigest(call.algorithm(in: ecdsaDigests), with: call.bytes(1)), key, call)
    },
    .function(9, "signPreComputedHash", cells: 6) {
      try sign(givenHash($0), $0.key(of: ecPrivateKeyObject), $0)
    },
    .function(10, "verifyPreComputedHash", cells: 7) {
      try verify(givenHash($0), $0.key(of: ecPublicKeyObject), $0)
    },
  ]

  private static func givenHash(_ call: Call) throws -> Bytes {
    call.machine.operations[try call.this] = nil
    guard try call.short(3) == call.algorithm(in: ecdsaDigests).hash([]).count else {
      throw JavaException.crypto(.illegalUse)
    }
    return try call.bytes(1)
  }

  private static func sign(_ hash: Bytes, _ key: KeyObject, _ call: Call) throws -> Slot {
    try call.machine.charge(ellipticCost)
    guard let signature = try key.curve()?.sign(hash, secret: key.value()) else {
      throw JavaException.crypto(.illegalValue)
    }
    return try call.put(signature, 4)
  }

  private static func verify(_ hash: Bytes, _ key: KeyObject, _ call: Call) throws -> Slot {
    try call.machine.charge(ellipticCost)
    return .boolean(try key.curve()?.verify(call.bytes(4), of: hash, point: key.value()) == true)
  }

  /// By their `KeyAgreement.ALG_` constants: whether the shared secret is hashed with SHA-1.
  private static let agreements: [UInt8: Bool] = [1: true, 3: false]

  private static let keyAgreement: JavaClass = Package.security.declareClass(
    22, "KeyAgreement",
    statics: [
      .function(0, "getInstance", cells: 2) { try $0.newAlgorithm(ecdhObject, supported: agreements.keys) },
      .constructor(1),
    ],
    virtuals: agreementMethods.map(\.abstract))

  /// Two cells: the algorithm and the key.
  private static let ecdhObject = Package.security.declareClass(
    262, "KeyAgreement", extends: keyAgreement, cells: 2, references: 1..<2, virtuals: agreementMethods)

  private static let agreementMethods: [NativeMethod] = [
    .procedure(1, "init", cells: 2) { try $0.adoptKey(of: ecPrivateKeyObject) },
    getAlgorithm(2),
    .function(3, "generateSecret", cells: 6) { call in
      let key = try call.key(of: ecPrivateKeyObject)
      try call.machine.charge(ellipticCost)
      guard let shared = try key.curve()?.agree(secret: key.value(), peer: key.uncompressed(call.bytes(1)))
      else {
        throw JavaException.crypto(.illegalValue)
      }
      return try call.put(call.algorithm(in: agreements) ? Digest.sha1.hash(shared) : shared, 4)
    },
  ]
}

// For the classes whose second cell holds a key.
extension Call {
  /// Takes the key at position 1 and drops any unfinished operation.
  func adoptKey(of type: JavaClass) throws {
    let key = try KeyObject(reference(1), of: type, in: machine)
    guard try key.isInitialized else { throw JavaException.crypto(.uninitializedKey) }
    try setCell(1, to: key.handle)
    machine.operations[try this] = nil
  }

  /// The key that `init` was given, which must be of class `type` and still initialized.
  func key(of type: JavaClass) throws -> KeyObject {
    let handle = try cell(1)
    guard handle != 0, heap[handle].dispatchClass === type else { throw JavaException.crypto(.invalidInit) }
    let key = try KeyObject(handle, of: type, in: machine)
    guard try key.isInitialized else { throw JavaException.crypto(.uninitializedKey) }
    return key
  }
}
