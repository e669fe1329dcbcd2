import Cryptography
import Support

extension API {
  static let cipherClasses = [cipher, aesCipherObject]

  /// By their `Cipher.ALG_` constants: whether blocks are chained.
  private static let aesModes: [UInt8: Bool] = [13: true, 14: false]
  private static let zeroBlock = Bytes(repeating: 0, count: 16)

  private static let cipher: JavaClass = Package.crypto.declareClass(
    1, "Cipher",
    statics: [
      .function(0, "getInstance", cells: 2) {
        try $0.newAlgorithm(aesCipherObject, supported: aesModes.keys)
      },
      .constructor(1),
    ],
    virtuals: cipherMethods.map(\.abstract))

  /// Three cells: the algorithm, the key, and the mode (1 decrypts, 2 encrypts).
  private static let aesCipherObject = Package.crypto.declareClass(
    256, "Cipher", extends: cipher, cells: 3, references: 1..<2, virtuals: cipherMethods)

  private static let cipherMethods: [NativeMethod] = [
    .function(1, "doFinal", cells: 6) { try crypt($0, isFinal: true) },
    getAlgorithm(2),
    .procedure(3, "init", cells: 3) { try start($0) },
    .procedure(4, "init", cells: 6) { call in
      let iv = try call.bytes(3)
      guard try call.algorithm(in: aesModes), iv.count == 16 else {
        throw JavaException.crypto(.illegalValue)
      }
      try start(call)
      call.machine.operations[try call.this] = .cipher(chain: iv, pending: [])
    },
    .function(5, "update", cells: 6) { try crypt($0, isFinal: false) },
  ]

  private static func start(_ call: Call) throws {
    let mode = try call.byte(2)
    guard mode == 1 || mode == 2 else { throw JavaException.crypto(.illegalValue) }
    try call.adoptKey(of: aesKeyObject)
    try call.setCell(2, to: mode)
  }

  /// After `doFinal` or a reset the IV is zero, not the one that `init` was given.
  private static func crypt(_ call: Call, isFinal: Bool) throws -> Slot {
    let key = try SymmetricKey(.aes, Secret(wiping: call.key(of: aesKeyObject).value()))
    try call.machine.charge(200)
    var (chain, input) = (zeroBlock, try call.bytes(1))
    if case .cipher(let last, let pending) = call.machine.operations[try call.this] {
      (chain, input) = (last, pending + input)
    }
    let rest = Bytes(input.suffix(input.count % 16))
    guard !isFinal || rest.isEmpty else { throw JavaException.crypto(.illegalUse) }
    input.removeLast(rest.count)
    let mode: SymmetricKey.Mode = try call.algorithm(in: aesModes) ? .cbc(iv: chain) : .ecb
    let isEncrypting = try call.cell(2) == 2
    let output = try isEncrypting ? key.encrypt(input, mode) : key.decrypt(input, mode)
    let count = try call.put(output, 4)
    chain = (chain + (isEncrypting ? output : input)).suffix(16)
    call.machine.operations[try call.this] = isFinal ? nil : .cipher(chain: chain, pending: rest)
    return count
  }
}
