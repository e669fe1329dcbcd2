import Cryptography
import Support

extension API {
  static let ellipticKeyClasses = [
    ecKey, ecPrivateKey, ecPublicKey, ecPrivateKeyObject, ecPublicKeyObject, keyPair,
  ]

  private static let ecKey = Package.security.declareInterface(17, "ECKey")
  private static let ecPrivateKey = Package.security.declareInterface(
    18, "ECPrivateKey", extends: key, privateKey, ecKey)
  private static let ecPublicKey = Package.security.declareInterface(
    19, "ECPublicKey", extends: key, publicKey, ecKey)

  static let ecPrivateKeyObject: JavaClass = ellipticKey(
    257, "ECPrivateKey", implements: ecPrivateKey, privateKey,
    .procedure(19, "setS", cells: 4) { call in
      let key = try KeyObject(call)
      try key.setValue(key.withoutSignByte(call.bytes(1)))
    },
    .function(20, "getS", cells: 3) { try $0.put(KeyObject($0).value(), 1) })

  static let ecPublicKeyObject: JavaClass = ellipticKey(
    258, "ECPublicKey", implements: ecPublicKey, publicKey,
    .procedure(19, "setW", cells: 4) { call in
      let key = try KeyObject(call)
      try key.setValue(key.uncompressed(call.bytes(1)))
    },
    .function(20, "getW", cells: 3) { try $0.put(KeyObject($0).value(), 1) })

  /// Two cells: the public key and the private key.
  private static let keyPair = Package.security.declareClass(
    16, "KeyPair", cells: 2, references: 0..<2,
    statics: [
      .constructor(0, cells: 3) { call in
        guard try call.byte(1) == 5 else { throw JavaException.crypto(.noSuchAlgorithm) }
        for (cell, type) in [KeyType.ellipticPublic, .ellipticPrivate].enumerated() {
          try call.setCell(cell, to: KeyObject(new: type, bits: call.short(2), in: call.machine).handle)
        }
      },
      .constructor(1, cells: 3) { call in
        let (publicKey, privateKey) = try pair(call.reference(1), call.reference(2), call)
        try call.setCell(0, to: publicKey.handle)
        try call.setCell(1, to: privateKey.handle)
      },
    ],
    virtuals: [
      .procedure(1, "genKeyPair", cells: 1) { call in
        let (publicKey, privateKey) = try pair(call.cell(0), call.cell(1), call)
        try call.machine.charge(ellipticCost)
        let curve = try publicKey.curve() ?? CardCurve(named: KeyObject.defaultCurves[publicKey.bits] ?? "")
        guard let (secret, point) = curve.generateKeyPair() else { throw JavaException.crypto(.illegalValue) }
        for (key, value) in [(publicKey, point), (privateKey, secret)] {
          try key.setCurve(curve)
          try key.setValue(value)
        }
      },
      .function(2, "getPrivate", cells: 1) { .reference(try $0.cell(1)) },
      .function(3, "getPublic", cells: 1) { .reference(try $0.cell(0)) },
    ])

  /// The steps that one operation on a curve counts as.
  static let ellipticCost = 100_000

  private static func pair(_ first: Handle, _ second: Handle, _ call: Call) throws -> (KeyObject, KeyObject) {
    guard first != 0, second != 0 else { throw JavaException.crypto(.illegalValue) }
    let publicKey = try KeyObject(first, of: ecPublicKeyObject, in: call.machine)
    let privateKey = try KeyObject(second, of: ecPrivateKeyObject, in: call.machine)
    guard try publicKey.bits == privateKey.bits else { throw JavaException.crypto(.illegalValue) }
    return (publicKey, privateKey)
  }

  /// Virtual tokens are those of `ECPublicKey` and `ECPrivateKey`, plus one.
  private static func ellipticKey(
    _ number: Int, _ name: String, implements interface: JavaClass, _ side: JavaClass, _ own: NativeMethod...
  ) -> JavaClass {
    Package.security.declareClass(
      number, name,
      implements: [
        (key, keyTokens), (side, keyTokens), (ecKey, Array(5...18) + [21]), (interface, Array(1...21)),
      ],
      cells: KeyObject.cellCount, references: KeyObject.referenceCells,
      virtuals: keyMethods + curveMethods + own)
  }

  private static let curveMethods: [NativeMethod] = [
    setter(5, "setFieldFP", .prime),
    .procedure(6, "setFieldF2M", cells: 2) { _ in throw JavaException.crypto(.noSuchAlgorithm) },
    .procedure(7, "setFieldF2M", cells: 4) { _ in throw JavaException.crypto(.noSuchAlgorithm) },
    setter(8, "setA", .a), setter(9, "setB", .b), setter(10, "setG", .generator), setter(11, "setR", .order),
    .procedure(12, "setK", cells: 2) { try KeyObject($0).set(.cofactor, to: $0.short(1).bigEndianBytes(2)) },
    getter(13, "getField", .prime), getter(14, "getA", .a), getter(15, "getB", .b),
    getter(16, "getG", .generator), getter(17, "getR", .order),
    .function(18, "getK", cells: 1) { .short(Int(try KeyObject($0).get(.cofactor).bigEndianValue & 0xFFFF)) },
    .procedure(21, "copyDomainParametersFrom", cells: 2) { call in
      let other = try call.reference(1)
      let type = call.heap[other].isInstance(of: publicKey) ? ecPublicKeyObject : ecPrivateKeyObject
      guard let curve = try KeyObject(other, of: type, in: call.machine).curve() else {
        throw JavaException.crypto(.uninitializedKey)
      }
      try KeyObject(call).setCurve(curve)
    },
  ]

  private static func setter(_ token: UInt8, _ name: String, _ part: CurvePart) -> NativeMethod {
    .procedure(token, name, cells: 4) { try KeyObject($0).set(part, to: $0.bytes(1)) }
  }

  private static func getter(_ token: UInt8, _ name: String, _ part: CurvePart) -> NativeMethod {
    .function(token, name, cells: 3) { try $0.put(KeyObject($0).get(part), 1) }
  }
}

/// A domain parameter. The raw value is its place among the compartments of a key's curve array.
enum CurvePart: Int, CaseIterable {
  case prime = 0
  case a = 1
  case b = 2
  case order = 3
  case cofactor = 4
  /// Last, because it alone takes two coordinates.
  case generator = 5

  static func arraySize(fieldSize: Int) -> Int { 7 * (fieldSize + 1) }
}

extension KeyObject {
  /// The supported key sizes, each with the curve on which a pair is made if the applet sets none.
  static let defaultCurves = [192: "P-192", 224: "P-224", 256: "P-256", 384: "P-384", 521: "P-521"]

  var fieldSize: Int { get throws { (try bits + 7) / 8 } }

  /// `nil` until every parameter but the cofactor is set.
  func curve() throws -> CardCurve? {
    let parts = try CurvePart.allCases.map { try compartment($0).value() }
    guard CurvePart.allCases.allSatisfy({ $0 == .cofactor || !parts[$0.rawValue].isEmpty }) else {
      return nil
    }
    return CardCurve(
      prime: parts[0], a: parts[1], b: parts[2], generator: parts[5], order: parts[3], cofactor: parts[4])
  }

  func compartment(_ part: CurvePart) throws -> Compartment {
    let size = try fieldSize
    return Compartment(
      try curveArray, in: machine.heap, offset: part.rawValue * (size + 1),
      capacity: part == .generator ? 2 * size + 1 : size)
  }

  fileprivate func setCurve(_ curve: CardCurve) throws {
    let values = [curve.prime, curve.a, curve.b, curve.order, curve.cofactor, curve.generator]
    for (part, value) in zip(CurvePart.allCases, values) where !value.isEmpty { try set(part, to: value) }
  }

  fileprivate func get(_ part: CurvePart) throws -> Bytes {
    let value = try compartment(part).value()
    guard !value.isEmpty else { throw JavaException.crypto(.uninitializedKey) }
    return value
  }

  fileprivate func set(_ part: CurvePart, to bytes: Bytes) throws {
    let value = try part == .generator ? uncompressed(bytes) : withoutSignByte(bytes)
    guard !value.isEmpty, try compartment(part).set(value) else { throw JavaException.crypto(.illegalValue) }
  }

  fileprivate func withoutSignByte(_ number: Bytes) throws -> Bytes {
    try number.count == fieldSize + 1 && number.first == 0 ? Bytes(number.dropFirst()) : number
  }

  /// Returns the point if it is in uncompressed form, the only one that every card takes.
  func uncompressed(_ point: Bytes) throws -> Bytes {
    guard point.first == 4, try point.count == 2 * fieldSize + 1 else {
      throw JavaException.crypto(.illegalValue)
    }
    return point
  }
}
