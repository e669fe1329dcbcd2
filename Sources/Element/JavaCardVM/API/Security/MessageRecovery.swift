import Cryptography
import Support

extension API {
  static let messageRecovery = Package.security.declareInterface(25, "SignatureMessageRecovery")

  static let recoveryObject: JavaClass = Package.security.declareClass(
    270, "Signature", extends: signatureObject, implements: [(messageRecovery, [3, 14, 15, 16, 1, 2, 6])],
    virtuals: [
      .function(14, "beginVerify", cells: 4) { call in
        let object = try SignatureObject(call)
        let key = try object.key()
        call.operation = nil
        guard !key.kind.isPrivate, let hash = object.algorithm.hash,
          let (head, expected) = try ISO9796(key.rsa(), hashSize: hash.size).recover(call.bytes(1))
        else { throw JavaException.crypto(.illegalUse) }
        let digest = try CardDigest(hash)
        try digest.update(head)
        call.operation = .recovery(digest, expected: expected)
        return try call.put(head, 1)
      },
      .function(15, "sign", cells: 8) { call in
        let object = try SignatureObject(call)
        let key = try object.key(isSigning: true)
        let (hash, head) = try object.finish(call.message(), key)
        let (signature, held) = try ISO9796(key.rsa(), hashSize: hash.count).sign(head, hash: hash)
        try call.heap.setCell(call.short(7), of: call.array(6, of: .shorts), to: held)
        return try call.put(signature, 4)
      },
      .function(16, "verify", cells: 4) { call in
        let object = try SignatureObject(call)
        _ = try object.key(isSigning: false)
        let (digest, expected) = try object.pendingRecovery()
        let rest = try call.message()
        call.operation = nil
        return .boolean(try digest.finish(rest) == expected)
      },
    ])
}

extension SignatureObject {
  /// What `beginVerify` left.
  func pendingRecovery() throws -> (digest: CardDigest, expected: Bytes) {
    guard case .recovery(let digest, let expected) = operation else {
      throw JavaException.crypto(.illegalUse)
    }
    return (digest, expected)
  }
}

/// The block format of ISO/IEC 9796-2, scheme 1, with the trailer `BC`, as EMV uses it. It holds as much of the
/// message as fits, and the hash of all of it.
struct ISO9796 {
  /// A block's first byte: the whole message fills it, or is followed by more, or comes after padding.
  private static let exactHeader: UInt8 = 0x4A
  private static let partialHeader: UInt8 = 0x6A
  private static let paddedHeader: UInt8 = 0x4B
  private static let padding: UInt8 = 0xBB
  private static let paddingEnd: UInt8 = 0xBA
  private static let trailer: UInt8 = 0xBC

  private let key: CardRSA
  private let hashSize: Int
  /// The bytes of the message that fit.
  private let room: Int

  init(_ key: CardRSA, hashSize: Int) throws {
    self.key = key
    self.hashSize = hashSize
    room = key.modulus.count - hashSize - 2
    guard room >= 0 else { throw JavaException.crypto(.illegalUse) }
  }

  /// `head` is the whole message, or more of it than fits. `held` counts the bytes that the signature holds.
  func sign(_ head: Bytes, hash: Bytes) throws -> (signature: Bytes, held: Int) {
    guard let signature = key.transform(block(head, hash)) else { throw JavaException.crypto(.illegalUse) }
    return (signature, min(head.count, room))
  }

  func verify(_ signature: Bytes, of head: Bytes, hash: Bytes) -> Bool {
    key.transform(signature) == block(head, hash)
  }

  func recover(_ signature: Bytes) -> (head: Bytes, hash: Bytes)? {
    guard signature.count == room + hashSize + 2, let block = key.transform(signature),
      block.last == Self.trailer
    else {
      return nil
    }
    let body = block[1..<1 + room]
    let hash = Bytes(block.dropLast().suffix(hashSize))
    if block[0] == Self.exactHeader || block[0] == Self.partialHeader { return (Bytes(body), hash) }
    let rest = body.drop { $0 == Self.padding }
    guard block[0] == Self.paddedHeader, rest.first == Self.paddingEnd else { return nil }
    return (Bytes(rest.dropFirst()), hash)
  }

  private func block(_ head: Bytes, _ hash: Bytes) -> Bytes {
    let gap = room - head.count
    let header: Bytes
    if gap > 0 {
      header = [Self.paddedHeader] + Bytes(repeating: Self.padding, count: gap - 1) + [Self.paddingEnd]
    } else if gap == 0 {
      header = [Self.exactHeader]
    } else {
      header = [Self.partialHeader]
    }
    return header + head.prefix(room) + hash + [Self.trailer]
  }
}
