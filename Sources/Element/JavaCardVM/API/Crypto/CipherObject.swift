import Cryptography
import Support

/// A `Cipher` on the heap. Its cells are the algorithm, the key, and the mode.
///
/// After `doFinal` or a reset the IV is zero, not the one that `init` was given, as the API has it.
struct CipherObject: AlgorithmObject {
  /// The `Cipher.MODE_` constants.
  private static let decryptMode: UInt8 = 1
  private static let encryptMode: UInt8 = 2

  let machine: VirtualMachine
  let handle: Handle
  let algorithm: CipherAlgorithm

  init(_ call: Call) throws { try self.init(call.this, in: call.machine) }

  init(_ handle: Handle, in machine: VirtualMachine) throws {
    self.machine = machine
    self.handle = handle
    algorithm = try API.offered(CipherAlgorithm(code: machine.heap.cell(0, of: handle)))
  }

  var isEncrypting: Bool { get throws { try machine.heap.cell(2, of: handle) == Self.encryptMode } }

  func start(_ key: Handle, mode: UInt8, iv: Bytes?) throws {
    guard algorithm.primitive != .aesCCM else { throw JavaException.crypto(.invalidInit) }
    if let iv, !takesIV(of: iv.count) { throw JavaException.crypto(.illegalValue) }
    try adopt(key, mode: mode)
    if let iv { operation = try firstState(self.key(), iv: iv) }
  }

  func adopt(_ key: Handle, mode: UInt8) throws {
    guard mode == Self.decryptMode || mode == Self.encryptMode else {
      throw JavaException.crypto(.illegalValue)
    }
    try adopt(key, if: algorithm.suits)
    try machine.heap.setCell(2, of: handle, to: mode)
  }

  func process(_ input: Bytes, isFinal: Bool) throws -> Bytes {
    let key = try key()
    guard isFinal || !input.isEmpty else { return [] }
    switch try takeState(key) {
    case .blocks(var chain):
      if isFinal { return try chain.finish(input, key.blockKey(), algorithm, isEncrypting: isEncrypting) }
      defer { operation = .blocks(chain) }
      return try chain.update(input, key.blockKey(), algorithm, isEncrypting: isEncrypting)
    case .stream(let stream):
      if !isFinal { operation = .stream(stream) }
      return try stream.update(input)
    case .authenticated(var message):
      defer { operation = .authenticated(message) }
      return try message.process(input, isFinal: isFinal)
    case .gathered(let start) where try start.count + input.count <= key.size:
      if isFinal { return try transform(start + input, key) }
      operation = .gathered(start + input)
      return []
    default: throw JavaException.crypto(.illegalUse)
    }
  }

  /// Removes the state of the message under way, or makes that of a new one.
  func takeState(_ key: KeyObject) throws -> CryptoOperation {
    try machine.charge(200)
    if case .authenticated(let message) = operation, message.tag != nil { operation = nil }
    return try takeOperation() ?? firstState(key, iv: nil)
  }

  private func takesIV(of size: Int) -> Bool {
    if algorithm.primitive == .aesGCM { return CardStream.gcmNonceSizes.contains(size) }
    return (algorithm.isChained || algorithm.primitive == .aesCTR) && size == algorithm.blockSize
  }

  private func firstState(_ key: KeyObject, iv: Bytes?) throws -> CryptoOperation {
    switch algorithm.primitive {
    case .aesCBC, .aesECB, .desCBC, .desECB: return .blocks(BlockChain(iv: iv))
    case .rsa: return .gathered([])
    case .aesCTR:
      return .stream(
        try CardStream(key: Secret(wiping: key.value()), counter: iv ?? Bytes(repeating: 0, count: 16)))
    case .aesGCM:
      let stream = try CardStream(
        gcm: Secret(wiping: key.value()), nonce: iv ?? Bytes(repeating: 0, count: 12),
        isEncrypting: isEncrypting)
      return .authenticated(AuthenticatedMessage(stream))
    // Each message needs its lengths from `init`.
    case .aesCCM: throw JavaException.crypto(.invalidInit)
    }
  }

  /// Either key of an RSA pair works in either direction. With PKCS #1, what a private key seals is a signature.
  private func transform(_ input: Bytes, _ key: KeyObject) throws -> Bytes {
    let rsa = try key.rsa()
    let isEncrypting = try self.isEncrypting
    let padding: CardRSA.Padding
    if let hash = algorithm.padding.oaepHash {
      padding = .oaep(hash)
    } else if key.kind.isPrivate == isEncrypting {
      padding = .signature(nil)
    } else {
      padding = .encryption
    }
    let output: Bytes?
    if algorithm.padding == .none {
      // A modulus that an applet has filled up with zeros makes a block of either length.
      let sizes = try [rsa.modulus.count, key.kind == .rsaCRT ? key.size : key.value(0).count]
      output = sizes.contains(input.count) ? rsa.transform(input) : nil
    } else {
      output = isEncrypting ? rsa.seal(input, padding) : rsa.open(input, padding)
    }
    guard let output else { throw JavaException.crypto(.illegalUse) }
    return output
  }
}
