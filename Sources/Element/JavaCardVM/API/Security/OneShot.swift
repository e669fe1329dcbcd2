/// The `OneShot` classes of Java Card 3.0.5. The runtime owns one instance of each, a temporary entry point in
/// transient memory, and lends it out from `open` to `close`. The raw value is the instance's handle.
enum OneShot: Handle, CaseIterable {
  case digest = 200
  case initializedDigest, random, signature, cipher

  /// The first cells are those of the ordinary class, of which the algorithm is 0 while the object is closed.
  private static let contextCell = 3
  private static let cellCount = 4

  var type: JavaClass {
    switch self {
    case .digest: API.oneShotDigest
    case .initializedDigest: API.oneShotInitializedDigest
    case .random: API.oneShotRandom
    case .signature: API.oneShotSignature
    case .cipher: API.oneShotCipher
    }
  }

  /// The class with these methods, of which `update` is refused, and with `open` and `close`.
  /// `algorithm` gives the first cell for the arguments of `open`.
  func declare(
    _ token: Int, in package: API.Package, extends superclass: JavaClass, methods: [NativeMethod],
    argumentCells: Int, algorithm: @escaping @Sendable (Call) throws -> UInt16
  ) -> JavaClass {
    let guarded = methods.map { method in
      let isRefused = method.name == "update"
      return method.preceded { call in
        guard try isOpen(call), !isRefused else { throw JavaException.crypto(.illegalUse) }
      }
    }
    let close = NativeMethod.procedure(UInt8(methods.count + 1), "close", cells: 1) { call in
      if try isOpen(call) { try reset(to: 0, call) }
    }
    return package.declareClass(
      token, superclass.name.dropFirst(package.name.count + 1) + "$OneShot", extends: superclass,
      cells: Self.cellCount,
      statics: [.function(0, "open", cells: argumentCells) { call in try open(algorithm(call), call) }],
      virtuals: guarded + [close])
  }

  /// An instance that was left open is released once no variable holds it. Nothing else can, so that is at the
  /// latest when the applet returns to the runtime.
  private func open(_ algorithm: UInt16, _ call: Call) throws -> Slot {
    let machine = call.machine
    let instance = Slot.reference(rawValue)
    try machine.charge(machine.stackTop)
    let wasLeftOpen = try call.heap.cell(0, of: rawValue) != 0
    if wasLeftOpen, (0..<machine.stackTop).contains(where: { index in machine.stack[index] == instance }) {
      throw JavaException.system(.noResource)
    }
    try reset(to: algorithm, call)
    return instance
  }

  private func reset(to algorithm: UInt16, _ call: Call) throws {
    call.machine.operations[rawValue] = nil
    for (index, value) in [algorithm, 0, 0, call.machine.owner.context].enumerated() {
      try call.heap.setCell(index, of: rawValue, to: value)
    }
  }

  /// Throws if it is open in another context.
  private func isOpen(_ call: Call) throws -> Bool {
    guard try call.cell(0) != 0 else { return false }
    guard try call.cell(Self.contextCell) == call.machine.owner.context else { throw JavaException.security }
    return true
  }
}
