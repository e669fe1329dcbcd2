import Cryptography
import Support

extension API {
  static let cipherClasses = [cipher, cipherObject]

  /// By their `Cipher.ALG_` constants.
  private static let modes:
    [UInt8: (cipher: SymmetricKey.Algorithm, isChained: Bool, padding: BlockPadding)] = [
      1: (.des, true, .none), 2: (.des, true, .zeros), 3: (.des, true, .marker), 4: (.des, true, .counted),
      5: (.des, false, .none), 6: (.des, false, .zeros), 7: (.des, false, .marker),
      8: (.des, false, .counted),
      13: (.aes, true, .none), 14: (.aes, false, .none),
    ]

  private static let cipher: JavaClass = Package.crypto.declareClass(
    1, "Cipher",
    statics: [
      .function(0, "getInstance", cells: 2) {
        try $0.newAlgorithm(cipherObject, supported: modes.keys)
      },
      .constructor(1),
    ],
    virtuals: cipherMethods.map(\.abstract))

  /// Three cells: the algorithm, the key, and the mode (1 decrypts, 2 encrypts).
  private static let cipherObject = Package.crypto.declareClass(
    256, "Cipher", extends: cipher, cells: 3, references: 1..<2, virtuals: cipherMethods)

  private static let cipherMethods: [NativeMethod] = [
    .function(1, "doFinal", cells: 6) { try crypt($0, isFinal: true) },
    getAlgorithm(2),
    .procedure(3, "init", cells: 3) { try start($0) },
    .procedure(4, "init", cells: 6) { call in
      let iv = try call.bytes(3)
      let mode = try call.algorithm(in: modes)
      guard mode.isChained, iv.count == mode.cipher.blockSize else {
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
    try call.adoptKey(of: call.algorithm(in: modes).cipher == .aes ? aesKeyObject : desKeyObject)
    try call.setCell(2, to: mode)
  }

  /// After `doFinal` or a reset the IV is zero, not the one that `init` was given.
  private static func crypt(_ call: Call, isFinal: Bool) throws -> Slot {
    let (cipher, isChained, padding) = try call.algorithm(in: modes)
    let (key, size) = (try call.blockKey(cipher), cipher.blockSize)
    let isEncrypting = try call.cell(2) == 2
    try call.machine.charge(200)
    var (chain, input) = (Bytes(repeating: 0, count: size), try call.bytes(1))
    if case .cipher(let last, let pending) = call.machine.operations[try call.this] {
      (chain, input) = (last, pending + input)
    }
    if isFinal && isEncrypting { input = padding.added(to: input, blockSize: size) }
    guard !isFinal || input.count % size == 0 else { throw JavaException.crypto(.illegalUse) }
    // The last block may hold the padding.
    let keepsBlock = !isFinal && !isEncrypting && padding != .none && input.count % size == 0
    let rest = Bytes(input.suffix(keepsBlock ? size : input.count % size))
    input.removeLast(rest.count)
    let mode: SymmetricKey.Mode = isChained ? .cbc(iv: chain) : .ecb
    var output = try isEncrypting ? key.encrypt(input, mode) : key.decrypt(input, mode)
    chain = (chain + (isEncrypting ? output : input)).suffix(size)
    call.machine.operations[try call.this] = isFinal ? nil : .cipher(chain: chain, pending: rest)
    if isFinal && !isEncrypting { output = try padding.removed(from: output, blockSize: size) }
    return try call.put(output, 4)
  }
}

/// How a message is filled up to whole blocks.
enum BlockPadding {
  case none
  /// ISO/IEC 9797-1, method 1. It cannot be told from data, so decryption leaves it.
  case zeros
  /// ISO/IEC 9797-1, method 2.
  case marker
  /// PKCS #5.
  case counted

  func added(to data: Bytes, blockSize size: Int) -> Bytes {
    let gap = size - data.count % size
    return switch self {
    case .none: data
    case .zeros: gap == size && !data.isEmpty ? data : data + Bytes(repeating: 0, count: gap)
    case .marker: data.padded(toBlocksOf: size)
    case .counted: data + Bytes(repeating: UInt8(gap), count: gap)
    }
  }

  func removed(from data: Bytes, blockSize size: Int) throws -> Bytes {
    switch self {
    case .none, .zeros: return data
    case .marker: if let message = data.unpadded(blockSize: size) { return message }
    case .counted:
      let gap = Int(data.last ?? 0)
      if (1...size).contains(gap), data.suffix(gap).allSatisfy({ $0 == gap }) { return data.dropLast(gap) }
    }
    throw JavaException.crypto(.illegalUse)
  }
}

extension Call {
  /// The receiver's key. A single DES key is doubled, which makes triple DES the same as single.
  func blockKey(_ cipher: SymmetricKey.Algorithm) throws -> SymmetricKey {
    let value = try key(of: cipher == .aes ? API.aesKeyObject : API.desKeyObject).value()
    return try SymmetricKey(cipher, Secret(wiping: value.count == 8 ? value + value : value))
  }
}
