import Support

extension API {
  /// The interfaces of key types that the card lacks are here too, so that an applet which probes for them loads.
  static let keyClasses = [
    key, privateKey, publicKey, secretKey, aesKey, aesKeyObject, desKey, desKeyObject, keyBuilder,
    Package.security.declareInterface(7, "RSAPrivateCrtKey", extends: key, privateKey),
    Package.security.declareInterface(8, "RSAPrivateKey", extends: key, privateKey),
    Package.security.declareInterface(9, "RSAPublicKey", extends: key, publicKey),
    Package.security.declareInterface(23, "HMACKey", extends: key, secretKey),
  ]

  static let key = Package.security.declareInterface(0, "Key")
  static let privateKey = Package.security.declareInterface(2, "PrivateKey", extends: key)
  static let publicKey = Package.security.declareInterface(3, "PublicKey", extends: key)
  static let secretKey = Package.security.declareInterface(4, "SecretKey", extends: key)
  static let aesKey = Package.security.declareInterface(20, "AESKey", extends: key, secretKey)

  /// The virtual tokens of `keyMethods`, in the order of the `Key` interface.
  static let keyTokens: [UInt8] = [1, 2, 3, 4]

  static let keyMethods: [NativeMethod] = [
    .procedure(1, "clearKey", cells: 1) { try KeyObject($0).clear() },
    .function(2, "getSize", cells: 1) { .short(try KeyObject($0).bits) },
    .function(3, "getType", cells: 1) { .short(try KeyObject($0).type) },
    .function(4, "isInitialized", cells: 1) { .boolean(try KeyObject($0).isInitialized) },
  ]

  static let aesKeyObject = Package.security.declareClass(
    256, "AESKey", implements: [(key, keyTokens), (secretKey, keyTokens), (aesKey, keyTokens + [5, 6])],
    cells: KeyObject.cellCount, references: KeyObject.referenceCells,
    virtuals: keyMethods + [
      .procedure(5, "setKey", cells: 3) {
        try KeyObject($0).setValue($0.bytes(1, count: KeyObject($0).bits / 8))
      },
      .function(6, "getKey", cells: 3) { try $0.put(KeyObject($0).value(), 1) },
    ])

  static let desKey = Package.security.declareInterface(10, "DESKey", extends: key, secretKey)

  static let desKeyObject = Package.security.declareClass(
    263, "DESKey", implements: [(key, keyTokens), (secretKey, keyTokens), (desKey, keyTokens + [6, 5])],
    cells: KeyObject.cellCount, references: KeyObject.referenceCells,
    virtuals: keyMethods + [
      .procedure(5, "setKey", cells: 3) {
        try KeyObject($0).setValue($0.bytes(1, count: KeyObject($0).bits / 8))
      },
      .function(6, "getKey", cells: 3) { try $0.put(KeyObject($0).value(), 1) },
    ])

  private static let keyBuilder = Package.security.declareClass(
    13, "KeyBuilder",
    statics: [
      .function(0, "buildKey", cells: 3) { call in
        let type = try call.byte(0)
        return try build(call, KeyType.all.first { $0.code == type }, bitsAt: 1)
      },
      .function(1, "buildKey", cells: 4) { call in
        let (algorithm, memory) = try (call.byte(0), call.byte(1))
        let type = KeyType.all.first { $0.algorithm == algorithm && $0.memory.rawValue == memory }
        return try build(call, type, bitsAt: 2)
      },
    ])

  /// The argument after the size asks for `KeyEncryption`, which the card lacks.
  private static func build(_ call: Call, _ type: KeyType?, bitsAt index: Int) throws -> Slot {
    guard let type, try !call.boolean(index + 1) else { throw JavaException.crypto(.noSuchAlgorithm) }
    return .reference(try KeyObject(new: type, bits: call.short(index), in: call.machine).handle)
  }
}

/// A kind of key that `KeyBuilder` makes.
struct KeyType {
  /// Its `TYPE_` constant.
  let code: UInt8
  /// Its `ALG_TYPE_` constant.
  let algorithm: UInt8
  let type: JavaClass
  var memory = ObjectHeader.Memory.persistent

  static let ellipticPublic = KeyType(code: 11, algorithm: 7, type: API.ecPublicKeyObject)
  static let ellipticPrivate = KeyType(code: 12, algorithm: 8, type: API.ecPrivateKeyObject)

  static let all = [
    ellipticPublic, ellipticPrivate,
    KeyType(code: 1, algorithm: 1, type: API.desKeyObject, memory: .clearOnReset),
    KeyType(code: 2, algorithm: 1, type: API.desKeyObject, memory: .clearOnDeselect),
    KeyType(code: 3, algorithm: 1, type: API.desKeyObject),
    KeyType(code: 13, algorithm: 2, type: API.aesKeyObject, memory: .clearOnReset),
    KeyType(code: 14, algorithm: 2, type: API.aesKeyObject, memory: .clearOnDeselect),
    KeyType(code: 15, algorithm: 2, type: API.aesKeyObject),
    KeyType(code: 30, algorithm: 8, type: API.ecPrivateKeyObject, memory: .clearOnReset),
    KeyType(code: 31, algorithm: 8, type: API.ecPrivateKeyObject, memory: .clearOnDeselect),
  ]
}

/// A key on the heap, where transactions and the clearing of transient memory reach it like any object.
///
/// Its cells are the type, the size in bits, the array with its value and the array with its curve, if any.
struct KeyObject {
  static let cellCount = 4
  static let referenceCells = 2..<4

  let machine: VirtualMachine
  let handle: Handle

  /// The receiver of a key's own method.
  init(_ call: Call) throws { (machine, handle) = (call.machine, try call.this) }

  /// A key that an applet passed in, which must be one of the card's own class `type`.
  init(_ handle: Handle, of type: JavaClass, in machine: VirtualMachine) throws {
    try machine.checkAccess(to: handle)
    guard machine.heap[handle].dispatchClass === type else { throw JavaException.crypto(.illegalValue) }
    (self.machine, self.handle) = (machine, handle)
  }

  init(new kind: KeyType, bits: Int, in machine: VirtualMachine) throws {
    let isDES = kind.type === API.desKeyObject
    let isSecret = isDES || kind.type === API.aesKeyObject
    guard isSecret ? [isDES ? 64 : 256, 128, 192].contains(bits) : Self.defaultCurves[bits] != nil else {
      throw JavaException.crypto(.noSuchAlgorithm)
    }
    guard isSecret || kind.memory == .persistent || machine.platform.hasTransientEllipticKeys else {
      throw JavaException.crypto(.noSuchAlgorithm)
    }
    let size = (bits + 7) / 8
    let capacity = kind.type === API.ecPublicKeyObject ? 2 * size + 1 : size
    let value = try machine.newArray(.bytes, capacity + 1, in: kind.memory)
    let curve = isSecret ? 0 : try machine.newArray(.bytes, CurvePart.arraySize(fieldSize: size))
    (self.machine, handle) = (machine, try machine.newInstance(of: kind.type))
    for (index, cell) in [Int(kind.code), bits, Int(value), Int(curve)].enumerated() {
      try machine.heap.setCell(index, of: handle, to: cell)
    }
  }

  var type: Int { get throws { Int(try machine.heap.cell(0, of: handle)) } }
  var bits: Int { get throws { Int(try machine.heap.cell(1, of: handle)) } }
  var curveArray: Handle { get throws { try machine.heap.cell(3, of: handle) } }

  var isInitialized: Bool {
    get throws { try !compartment.value().isEmpty && (curveArray == 0 || curve() != nil) }
  }

  /// The secret, or the public point.
  func value() throws -> Bytes {
    let value = try compartment.value()
    guard !value.isEmpty else { throw JavaException.crypto(.uninitializedKey) }
    return value
  }

  func setValue(_ value: Bytes) throws {
    guard !value.isEmpty, try compartment.set(value) else { throw JavaException.crypto(.illegalValue) }
  }

  /// Forgets the curve too, as the API's contract has it.
  func clear() throws {
    try compartment.set([])
    guard try curveArray != 0 else { return }
    for part in CurvePart.allCases { try compartment(part).set([]) }
  }

  private var compartment: Compartment {
    get throws {
      let array = try machine.heap.cell(2, of: handle)
      try machine.checkAccess(to: array)
      return Compartment(array, in: machine.heap)
    }
  }
}
