extension API {
  static let keyBuilder = Package.security.declareClass(
    13, "KeyBuilder",
    statics: [
      .function(0, "buildKey", cells: 3) { call in
        let type = try call.byte(0)
        for kind in KeyKind.allCases where kind != .ecDomain {
          guard let index = kind.constants.types.firstIndex(of: type) else { continue }
          return try build(
            kind, memory: UInt8(index), bits: call.short(1), isEncrypting: call.boolean(2), call)
        }
        throw JavaException.crypto(.noSuchAlgorithm)
      },
      .function(1, "buildKey", cells: 4) { call in
        try build(
          namedKind(call), memory: call.byte(1), bits: call.short(2), isEncrypting: call.boolean(3), call)
      },
      .function(2, "buildKeyWithSharedDomain", cells: 4) { call in
        let kind = try namedKind(call)
        let domain = try KeyObject(call.reference(2), in: call.machine)
        guard kind == .ecPublic || kind == .ecPrivate, domain.kind == .ecDomain else {
          throw JavaException.crypto(.noSuchAlgorithm)
        }
        return try build(
          kind, memory: call.byte(1), bits: domain.bits, isEncrypting: call.boolean(3), sharing: domain, call)
      },
    ])

  /// The kind whose `ALG_TYPE_` constant is the first argument.
  private static func namedKind(_ call: Call) throws -> KeyKind {
    let algorithm = try call.byte(0)
    return try offered(KeyKind.allCases.first { $0.constants.algorithm == algorithm })
  }

  private static func build(
    _ kind: KeyKind, memory: UInt8, bits: Int, isEncrypting: Bool, sharing domain: KeyObject? = nil,
    _ call: Call
  ) throws -> Slot {
    let key = try KeyObject(
      new: kind, bits: bits, memory: offered(ObjectHeader.Memory(rawValue: memory)),
      isEncrypting: isEncrypting,
      sharing: domain, in: call.machine)
    return .reference(key.handle)
  }
}
