import Support

extension API {
  /// Nothing but a legal write can change memory here, so an array's integrity always holds.
  static let sensitiveArrays = Package.framework.declareClass(
    22, "SensitiveArrays",
    statics: [
      .procedure(0, "assertIntegrity", cells: 1) { call in _ = try sensitiveArray(call) },
      .function(1, "isIntegritySensitive", cells: 1) { call in .boolean(try isSensitive(call)) },
      .function(2, "isIntegritySensitiveArraysSupported", cells: 0) { _ in .boolean(true) },
      .function(3, "makeIntegritySensitiveArray", cells: 3) { call in
        guard let memory = ObjectHeader.Memory(rawValue: try call.byte(1)) else {
          throw JavaException.system(.illegalValue)
        }
        return try call.newArray(typeAt: 0, length: call.short(2), in: memory, as: .integritySensitive)
      },
      .function(4, "clearArray", cells: 1) { call in
        let array = try sensitiveArray(call)
        try call.machine.charge(call.heap[array].size)
        try call.heap.write(Bytes(repeating: 0, count: call.heap[array].size), to: array, at: 0)
        return .short(call.heap[array].length)
      },
    ])

  private static func isSensitive(_ call: Call) throws -> Bool {
    try call.machine.checkUse(of: call.reference(0), as: nil)
    return call.heap[try call.reference(0)].role == .integritySensitive
  }

  private static func sensitiveArray(_ call: Call) throws -> Handle {
    guard try isSensitive(call) else { throw JavaException.system(.illegalValue) }
    return try call.reference(0)
  }
}
