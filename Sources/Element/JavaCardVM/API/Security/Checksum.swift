import Support

extension API {
  static let checksumClasses: [JavaClass] = [checksum, checksumObject]

  /// By their `Checksum.ALG_` constants.
  private static let checksums: [UInt8: CRC] = [
    1: CRC(size: 2, polynomial: 0x1021, isReflected: false),
    2: CRC(size: 4, polynomial: 0x04C1_1DB7, isReflected: true),
  ]

  private static let checksum: JavaClass = Package.security.declareClass(
    21, "Checksum",
    statics: [
      .function(0, "getInstance", cells: 2) { call in
        try call.newAlgorithm(checksumObject, code: offered(call.byte(0), if: checksums.keys.contains))
      },
      .constructor(1),
    ],
    virtuals: checksumMethods.map(\.abstract))

  /// One cell: the algorithm.
  static let checksumObject = Package.security.declareClass(
    272, "Checksum", extends: checksum, cells: 1, virtuals: checksumMethods)

  private static let checksumMethods: [NativeMethod] = [
    .procedure(1, "init", cells: 4) { call in
      let start = try call.bytes(1)
      guard try start.count == call.algorithm(in: checksums).size else {
        throw JavaException.crypto(.illegalValue)
      }
      call.operation = .checksum(UInt32(start.bigEndianValue))
    },
    getAlgorithm(2),
    .function(3, "doFinal", cells: 6) { call in
      try call.put(call.algorithm(in: checksums).result(of: advanceChecksum(call)), 4)
    },
    .procedure(4, "update", cells: 4) { call in call.operation = .checksum(try advanceChecksum(call)) },
  ]

  private static func advanceChecksum(_ call: Call) throws -> UInt32 {
    let crc = try call.algorithm(in: checksums)
    let input = try call.message()
    try call.machine.charge(8 * input.count)
    guard case .checksum(let register) = call.takeOperation() else { return crc.advance(0, over: input) }
    return crc.advance(register, over: input)
  }
}

/// A cyclic redundancy check of ISO/IEC 3309, as the Java Card API describes it.
private struct CRC {
  let size: Int
  let polynomial: UInt32
  /// Whether the bits of each input byte, and of the result, are in reverse order.
  let isReflected: Bool

  /// Bits that leave the register at its top are never read again, so a short one needs no mask.
  func advance(_ start: UInt32, over input: Bytes) -> UInt32 {
    var register = start
    for byte in input {
      for bit in 0..<8 {
        let topBit = register >> (8 * size - 1) & 1
        let inputBit = UInt32(byte) >> (isReflected ? bit : 7 - bit) & 1
        register <<= 1
        if topBit != inputBit { register ^= polynomial }
      }
    }
    return register
  }

  func result(of register: UInt32) -> Bytes {
    guard isReflected else { return (~register).bigEndianBytes(size) }
    var reflected: UInt32 = 0
    for bit in 0..<32 { reflected = (reflected << 1) | ((register >> bit) & 1) }
    return (~reflected).bigEndianBytes(size)
  }
}
