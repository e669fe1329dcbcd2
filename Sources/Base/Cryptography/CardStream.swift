import COpenSSL
import Support

/// AES in a mode that answers each byte with one: CTR, GCM or CCM.
///
/// Java Card gives an applet the plaintext before it asks for the tag, while OpenSSL wants the tag first. So both
/// directions compute the tag, by encrypting the plaintext, and the caller compares it.
package final class CardStream {
  private let key: Secret
  private let cipher: CipherContext
  private var authentication: Authentication?

  private enum Authentication {
    /// `tagger` encrypts the plaintext. If it is nil, the stream's own cipher does.
    case gcm(tagger: CipherContext?)
    /// OpenSSL's CCM takes a message only whole.
    case ccm(nonce: Bytes, tagSize: Int, isEncrypting: Bool, associated: Bytes, plaintext: Bytes)
  }

  /// The lengths of nonce that each mode takes.
  package static let gcmNonceSizes = 1...128
  package static let ccmNonceSizes = 7...13

  /// CTR, in which all 16 bytes of `counter` count.
  package init(key: Secret, counter: Bytes) throws(SeshellError) {
    self.key = key
    cipher = try CipherContext("AES-\(key.count * 8)-CTR", key: key, iv: counter, encrypting: true)
  }

  package init(gcm key: Secret, nonce: Bytes, isEncrypting: Bool) throws(SeshellError) {
    self.key = key
    cipher = try Self.start("GCM", key, nonce, isEncrypting: isEncrypting)
    authentication = .gcm(tagger: isEncrypting ? nil : try Self.start("GCM", key, nonce))
  }

  package convenience init(ccm key: Secret, nonce: Bytes, tagSize: Int, isEncrypting: Bool)
    throws(SeshellError)
  {
    // The first counter block of the payload (RFC 3610, 2.3).
    let zeros = Bytes(repeating: 0, count: 14 - nonce.count)
    try self.init(key: key, counter: [UInt8(zeros.count)] + nonce + zeros + [1])
    authentication = .ccm(
      nonce: nonce, tagSize: tagSize, isEncrypting: isEncrypting, associated: [], plaintext: [])
  }

  /// Adds data that the tag covers. All of it must come before the message.
  package func associate(_ data: Bytes) throws(SeshellError) {
    switch authentication {
    case .gcm(let tagger): try (tagger ?? cipher).authenticate(data)
    case .ccm(let nonce, let size, let isEncrypting, let associated, let plaintext):
      authentication = .ccm(
        nonce: nonce, tagSize: size, isEncrypting: isEncrypting, associated: associated + data,
        plaintext: plaintext)
    case nil: break
    }
  }

  package func update(_ input: Bytes) throws(SeshellError) -> Bytes {
    let output = try cipher.update(input)
    switch authentication {
    case .gcm(let tagger): _ = try tagger?.update(output)
    case .ccm(let nonce, let size, let isEncrypting, let associated, let plaintext):
      authentication = .ccm(
        nonce: nonce, tagSize: size, isEncrypting: isEncrypting, associated: associated,
        plaintext: plaintext + (isEncrypting ? input : output))
    case nil: break
    }
    return output
  }

  /// The whole tag, which is empty for CTR. The object is spent afterwards.
  package func finish() throws(SeshellError) -> Bytes {
    switch authentication {
    case .gcm(let tagger): return try Self.tag(of: tagger ?? cipher, size: 16)
    case .ccm(let nonce, let size, _, let associated, let plaintext):
      let tagger = try Self.start("CCM", key, nonce, tagSize: size)
      var count: Int32 = 0
      try OpenSSL.check(
        EVP_CipherUpdate(tagger.pointer, nil, &count, nil, Int32(plaintext.count)), "give CCM its length")
      if !associated.isEmpty { try tagger.authenticate(associated) }
      _ = try tagger.update(plaintext)
      return try Self.tag(of: tagger, size: size)
    case nil: return []
    }
  }

  private static func start(
    _ mode: String, _ key: Secret, _ nonce: Bytes, tagSize: Int? = nil, isEncrypting: Bool = true
  ) throws(SeshellError) -> CipherContext {
    let context = try CipherContext(
      "AES-\(key.count * 8)-\(mode)", key: key, iv: Bytes(repeating: 0, count: 16), encrypting: isEncrypting)
    // The lengths count only for a key and nonce that are given after them.
    try OpenSSL.check(
      EVP_CIPHER_CTX_ctrl(context.pointer, EVP_CTRL_AEAD_SET_IVLEN, Int32(nonce.count), nil), "size a nonce")
    if let tagSize {
      try OpenSSL.check(
        EVP_CIPHER_CTX_ctrl(context.pointer, EVP_CTRL_AEAD_SET_TAG, Int32(tagSize), nil), "size a tag")
    }
    try OpenSSL.check(
      key.withBytes { EVP_CipherInit_ex2(context.pointer, nil, $0, nonce, -1, nil) }, "start \(mode)")
    return context
  }

  private static func tag(of context: CipherContext, size: Int) throws(SeshellError) -> Bytes {
    var tag = Bytes(repeating: 0, count: size)
    guard context.finish(), EVP_CIPHER_CTX_ctrl(context.pointer, EVP_CTRL_AEAD_GET_TAG, Int32(size), &tag) > 0
    else {
      throw OpenSSL.failure("compute a tag")
    }
    return withExtendedLifetime(context) { tag }
  }
}
