import Cryptography
import Support

// `Signature` with the MACs of ISO/IEC 9797-1.
extension API {
  /// By their `Signature.ALG_` constants.
  static let desMACs: [UInt8: (length: Int, padding: BlockPadding, isRetail: Bool)] = [
    1: (4, .none, false), 2: (8, .none, false), 3: (4, .zeros, false), 4: (8, .zeros, false),
    5: (4, .marker, false), 6: (8, .marker, false), 7: (4, .counted, false), 8: (8, .counted, false),
    19: (4, .marker, true), 20: (8, .marker, true), 47: (4, .zeros, true), 48: (8, .zeros, true),
  ]

  /// Three cells: the algorithm, the key, and the mode (1 signs, 2 verifies).
  static let macObject: JavaClass = Package.security.declareClass(
    264, "Signature", extends: signature, cells: 3, references: 1..<2,
    virtuals: [
      getAlgorithm(1),
      .function(2, "getLength", cells: 1) { .short(try $0.algorithm(in: desMACs).length) },
      .procedure(3, "init", cells: 3) { try startMAC($0, iv: Bytes(repeating: 0, count: 8)) },
      .procedure(4, "init", cells: 6) { try startMAC($0, iv: $0.bytes(3)) },
      .function(5, "sign", cells: 6) { try $0.put(finishMAC($0, mode: 1), 4) },
      .procedure(6, "update", cells: 4) { call in
        _ = try call.blockKey(.des)
        let (iv, message) = try messageSoFar(call)
        call.machine.operations[try call.this] = .cipher(chain: iv, pending: message)
      },
      .function(7, "verify", cells: 7) { .boolean(try finishMAC($0, mode: 2) == $0.bytes(4)) },
    ])

  private static func startMAC(_ call: Call, iv: Bytes) throws {
    let mode = try call.byte(2)
    guard mode == 1 || mode == 2, iv.count == 8 else { throw JavaException.crypto(.illegalValue) }
    try call.adoptKey(of: desKeyObject)
    try call.setCell(2, to: mode)
    call.machine.operations[try call.this] = .cipher(chain: iv, pending: [])
  }

  private static func messageSoFar(_ call: Call) throws -> (iv: Bytes, message: Bytes) {
    guard case .cipher(let iv, let pending) = call.machine.operations.removeValue(forKey: try call.this)
    else {
      return (Bytes(repeating: 0, count: 8), try call.bytes(1))
    }
    return (iv, try pending + call.bytes(1))
  }

  private static func finishMAC(_ call: Call, mode: UInt16) throws -> Bytes {
    let (key, mac) = try (call.blockKey(.des), call.algorithm(in: desMACs))
    guard try call.cell(2) == mode else { throw JavaException.crypto(.invalidInit) }
    try call.machine.charge(200)
    let (iv, message) = try messageSoFar(call)
    let padded = mac.padding.added(to: message, blockSize: 8)
    guard !padded.isEmpty, padded.count % 8 == 0 else { throw JavaException.crypto(.illegalUse) }
    return Bytes(
      try (mac.isRetail ? key.retailMAC(padded, iv: iv) : key.cbcMAC(padded, iv: iv)).prefix(mac.length))
  }
}
