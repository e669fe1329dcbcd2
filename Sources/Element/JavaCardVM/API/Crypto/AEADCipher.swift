import Cryptography
import Support

extension API {
  static let aeadCipher: JavaClass = Package.crypto.declareClass(
    3, "AEADCipher", extends: cipher, statics: [.constructor(0)], virtuals: aeadMethods.map(\.abstract))

  /// With the cells of a `CipherObject`.
  static let aeadObject: JavaClass = Package.crypto.declareClass(
    257, "AEADCipher", extends: aeadCipher, cells: 3, references: 1..<2, virtuals: cipherMethods + aeadMethods
  )

  private static let aeadMethods: [NativeMethod] = [
    .procedure(8, "init", cells: 9) { call in
      let cipher = try CipherObject(call)
      guard cipher.algorithm.primitive == .aesCCM else { throw JavaException.crypto(.invalidInit) }
      let nonce = try call.bytes(3)
      let associated = try call.short(6)
      let length = try call.short(7)
      let tagSize = try call.short(8)
      guard CardStream.ccmNonceSizes.contains(nonce.count), associated >= 0, length >= 0,
        (4...16).contains(tagSize),
        tagSize.isMultiple(of: 2)
      else { throw JavaException.crypto(.illegalValue) }
      try cipher.adopt(call.reference(1), mode: call.byte(2))
      try call.machine.charge(500)
      let stream = try CardStream(
        ccm: Secret(wiping: cipher.key().value()), nonce: nonce, tagSize: tagSize,
        isEncrypting: cipher.isEncrypting)
      call.operation = .authenticated(AuthenticatedMessage(stream, awaiting: (associated, length)))
    },
    .procedure(9, "updateAAD", cells: 4) { call in
      let cipher = try CipherObject(call)
      let data = try call.message()
      guard case .authenticated(var message) = try cipher.takeState(cipher.key()) else {
        throw JavaException.crypto(.illegalUse)
      }
      defer { call.operation = .authenticated(message) }
      try message.associate(data)
    },
    .function(10, "retrieveTag", cells: 4) { call in
      try call.put(tag(call, size: call.short(3), isEncrypting: true), 1)
    },
    .function(11, "verifyTag", cells: 5) { call in
      let tag = try tag(call, size: call.short(4), isEncrypting: false)
      return .boolean(constantTimeEqual(tag, Bytes(try call.bytes(1).prefix(tag.count))))
    },
  ]

  /// GCM's tag can be cut to the sizes of NIST SP 800-38D, 5.2.1.2. CCM's depends on the size that `init` was given.
  private static func tag(_ call: Call, size: Int, isEncrypting: Bool) throws -> Bytes {
    let cipher = try CipherObject(call)
    guard case .authenticated(let message) = call.operation, let tag = message.tag,
      try cipher.isEncrypting == isEncrypting
    else { throw JavaException.crypto(.illegalUse) }
    let isGCMPrefix = cipher.algorithm.primitive == .aesGCM && [4, 8, 12, 13, 14, 15].contains(size)
    guard size == tag.count || isGCMPrefix else { throw JavaException.crypto(.illegalValue) }
    return Bytes(tag.prefix(size))
  }
}

/// A message on its way through GCM or CCM.
struct AuthenticatedMessage {
  private let stream: CardStream
  /// The bytes that CCM was promised and has yet to get.
  private var awaited: (associated: Int, message: Int)?
  private var hasMessage = false
  /// Set by `doFinal`.
  private(set) var tag: Bytes?

  init(_ stream: CardStream, awaiting lengths: (associated: Int, message: Int)? = nil) {
    self.stream = stream
    awaited = lengths
  }

  mutating func associate(_ data: Bytes) throws {
    guard !hasMessage else { throw JavaException.crypto(.illegalUse) }
    if let awaited, data.count > awaited.associated { throw JavaException.crypto(.illegalValue) }
    awaited?.associated -= data.count
    try stream.associate(data)
  }

  mutating func process(_ input: Bytes, isFinal: Bool) throws -> Bytes {
    if let awaited {
      let fits = isFinal ? input.count == awaited.message : input.count <= awaited.message
      guard awaited.associated == 0, fits else { throw JavaException.crypto(.illegalUse) }
    }
    awaited?.message -= input.count
    hasMessage = true
    let output = try stream.update(input)
    if isFinal { tag = try stream.finish() }
    return output
  }
}
