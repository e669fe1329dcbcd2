import Cryptography
import Support

/// A `Signature` on the heap. Its cells are the algorithm, the key and a setting: a MAC's mode (1 signs,
/// 2 verifies), or PSS's salt length plus one. An asymmetric key tells the mode by being private or public.
struct SignatureObject: AlgorithmObject {
  /// The longest input that stands in for a hash: one RSA block.
  private static let rawLimit = 512

  let machine: VirtualMachine
  let handle: Handle
  let algorithm: SignatureAlgorithm

  init(_ call: Call) throws {
    (machine, handle) = (call.machine, try call.this)
    algorithm = try API.offered(SignatureAlgorithm(code: call.cell(0)))
  }

  /// `parameter` is the IV of a CBC-MAC, or the salt length of PSS.
  func start(_ key: Handle, mode: UInt8, parameter: Bytes? = nil) throws {
    let isPSS = algorithm.padding == .pss
    let size = algorithm.isDES ? 8 : algorithm.primitive == .aesMAC ? 16 : isPSS ? 2 : -1
    guard mode == 1 || mode == 2, parameter?.count ?? size == size else {
      throw JavaException.crypto(.illegalValue)
    }
    let salt = isPSS ? parameter.map { Int($0.bigEndianValue) } ?? algorithm.hash?.size : nil
    guard salt ?? 0 <= Self.rawLimit else { throw JavaException.crypto(.illegalValue) }
    try adopt(key) { algorithm.suits($0, isSigning: mode == 1) }
    if algorithm.isMAC || isPSS {
      try machine.heap.setCell(2, of: handle, to: salt.map { $0 + 1 } ?? Int(mode))
    }
    if let parameter, !isPSS { operation = .blocks(BlockChain(iv: parameter)) }
  }

  /// That of the longest signature.
  func length() throws -> Int {
    let key = try key()
    switch algorithm.primitive {
    case .desMAC4: return 4
    case .desMAC8: return 8
    case .aesMAC, .cmac: return 16
    case .hmac: return algorithm.hash?.size ?? 0
    case .rsa: return try key.rsa().modulus.count
    case .plainECDSA: return try 2 * (key.curve()?.orderSize ?? 0)
    case .ecdsa:
      // A sequence of two integers, each with a sign byte unless the order leaves room for the sign.
      let order = try key.curve()?.order.drop { $0 == 0 } ?? []
      let contents = 2 * (2 + order.count + (order.first ?? 0 < 0x80 ? 0 : 1))
      return contents + (contents < 128 ? 2 : 3)
    }
  }

  func update(_ input: Bytes) throws {
    let key = try key()
    if algorithm.padding == .recovery, !key.kind.isPrivate {
      return try pendingRecovery().digest.update(input)
    }
    operation = try absorb(input, key)
  }

  func sign(_ rest: Bytes) throws -> Bytes {
    let key = try key(isSigning: true)
    let (result, head) = try finish(rest, key)
    if algorithm.isMAC { return result }
    guard algorithm.embedsMessage else { return try sign(hash: result) }
    return try ISO9796(key.rsa(), hashSize: result.count).sign(head, hash: result).signature
  }

  func verify(_ signature: Bytes, of rest: Bytes) throws -> Bool {
    let key = try key(isSigning: false)
    let (result, head) = try finish(rest, key)
    if algorithm.isMAC { return constantTimeEqual(result, signature) }
    guard algorithm.embedsMessage else { return try verify(signature, hash: result) }
    return try ISO9796(key.rsa(), hashSize: result.count).verify(signature, of: head, hash: result)
  }

  func sign(hash: Bytes) throws -> Bytes {
    let key = try key(isSigning: true)
    try accept(hash)
    let signature =
      try algorithm.isElliptic
      ? key.chargedCurve().sign(hash, secret: key.value(), isPlain: algorithm.primitive == .plainECDSA)
      : key.rsa().seal(hash, rsaPadding())
    guard let signature else {
      throw JavaException.crypto(algorithm.isElliptic ? .illegalValue : .illegalUse)
    }
    return signature
  }

  func verify(_ signature: Bytes, hash: Bytes) throws -> Bool {
    let key = try key(isSigning: false)
    try accept(hash)
    return try algorithm.isElliptic
      ? key.chargedCurve().verify(
        signature, of: hash, point: key.value(), isPlain: algorithm.primitive == .plainECDSA)
      : key.rsa().verify(signature, of: hash, rsaPadding())
  }

  /// The key, if `init` was for that direction.
  func key(isSigning: Bool) throws -> KeyObject {
    let key = try key()
    guard try isSigning == (algorithm.isMAC ? machine.heap.cell(2, of: handle) == 1 : key.kind.isPrivate)
    else {
      throw JavaException.crypto(.invalidInit)
    }
    return key
  }

  /// Ends the message, and gives its MAC or hash, and its start if the signature is to hold that.
  func finish(_ rest: Bytes, _ key: KeyObject) throws -> (result: Bytes, head: Bytes) {
    switch try absorb(rest, key) {
    case .digest(let digest, let head): return (try digest.finish(), head)
    case .mac(let mac): return (try mac.finish(), [])
    case .gathered(let hash): return (hash, [])
    case .blocks(let chain):
      return (Bytes(try chain.mac(key.blockKey(), algorithm.padding).prefix(length())), [])
    default: throw JavaException.crypto(.illegalUse)
    }
  }

  /// Takes the state, and returns it with more of the message.
  private func absorb(_ input: Bytes, _ key: KeyObject) throws -> CryptoOperation {
    try machine.charge(200)
    switch try takeOperation() ?? firstState(key) {
    case .digest(let digest, let head):
      try digest.update(input)
      return .digest(digest, head: algorithm.embedsMessage ? Bytes((head + input).prefix(Self.rawLimit)) : [])
    case .mac(let mac):
      try mac.update(input)
      return .mac(mac)
    case .blocks(var chain):
      try chain.absorb(input, algorithm.padding.isRetail ? key.blockKey().singleDES() : key.blockKey())
      return .blocks(chain)
    case .gathered(let start) where start.count + input.count <= Self.rawLimit:
      return .gathered(start + input)
    default: throw JavaException.crypto(.illegalUse)
    }
  }

  private func firstState(_ key: KeyObject) throws -> CryptoOperation {
    switch algorithm.primitive {
    case .desMAC4, .desMAC8, .aesMAC: .blocks(BlockChain())
    case .cmac, .hmac: .mac(try CardMAC(key: Secret(wiping: key.value()), hash: algorithm.hash))
    case .rsa, .ecdsa, .plainECDSA: try algorithm.hash.map { .digest(try CardDigest($0)) } ?? .gathered([])
    }
  }

  /// Drops what `update` was given, and checks the hash that comes in its place.
  private func accept(_ hash: Bytes) throws {
    operation = nil
    guard !hash.isEmpty, algorithm.hash?.size ?? hash.count == hash.count else {
      throw JavaException.crypto(.illegalUse)
    }
  }

  private func rsaPadding() throws -> CardRSA.Padding {
    guard algorithm.padding == .pss, let hash = algorithm.hash else {
      return .signature(algorithm.padding == .rfc2409 ? nil : algorithm.hash)
    }
    return .pss(hash, saltLength: Int(try machine.heap.cell(2, of: handle)) - 1)
  }
}
