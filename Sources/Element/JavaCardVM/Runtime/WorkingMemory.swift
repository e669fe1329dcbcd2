import Cryptography

extension VirtualMachine {
  /// The transient bytes that an instance of `type` takes beside its cells, if its first cell holds `code`. Only the
  /// objects of algorithms take any.
  func workingMemory(of type: JavaClass, code: UInt16) -> Int {
    guard countsWorkingMemory, platform != .generic else { return 0 }
    if type === API.cipherObject, let cipher = CipherAlgorithm(code: code) {
      return platform.workingMemory(of: cipher)
    }
    if type === API.signatureObject || type === API.recoveryObject,
      let signature = SignatureAlgorithm(code: code)
    {
      return platform.workingMemory(of: signature)
    }
    if type === API.digestObject || type === API.initializedDigestObject {
      return platform.workingMemory(of: API.hashes[UInt8(truncatingIfNeeded: code)])
    }
    if type === API.checksumObject, platform == .jcop3 {
      let crc16: UInt16 = 1
      return code == crc16 ? 2 : 4
    }
    return 0
  }
}

// The RAM that JCAlgTest saw each `getInstance` take on a J3H145 and a J3R180. The J3R180's figures come in steps
// of 16 bytes, and differ by one step between cards and between like algorithms; these are the usual ones.
//
// Stored cards are counted anew by these figures whenever they are opened, so raising one could overfill them.
extension Platform {
  fileprivate func workingMemory(of cipher: CipherAlgorithm) -> Int {
    switch (self, cipher.primitive) {
    case (.jcop3, .desCBC), (.jcop3, .desECB): 27
    case (.jcop3, .aesCBC), (.jcop3, .aesECB): 51
    case (.jcop3, .rsa): 1
    case (.jcop4, .desCBC), (.jcop4, .desECB), (.jcop4, .aesECB): 16
    case (.jcop4, .aesCTR): 32
    case (.jcop4, .aesCBC): cipher.padding == .none || cipher.padding == .zeros ? 48 : 32
    default: 0
    }
  }

  fileprivate func workingMemory(of signature: SignatureAlgorithm) -> Int {
    switch (self, signature.primitive) {
    case (.jcop3, .desMAC4), (.jcop3, .desMAC8): 19
    case (.jcop3, .aesMAC): 35
    case (.jcop4, .desMAC4), (.jcop4, .desMAC8): 32
    case (.jcop4, .aesMAC), (.jcop4, .cmac): 48
    case (.jcop4, .rsa) where signature.embedsMessage: 624
    default: workingMemory(of: signature.hash)
    }
  }

  /// For a digest, and for a signature that hashes its input.
  fileprivate func workingMemory(of hash: CardHash?) -> Int {
    guard self == .jcop4 else { return 1 }
    return hash == .sha384 || hash == .sha512 ? 224 : 112
  }
}
