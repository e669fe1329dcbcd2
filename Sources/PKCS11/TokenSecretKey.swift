import CPKCS11
import Cryptography
import Support

/// A key that is an object in a token.
package protocol TokenKey: Sendable {
  var token: Token { get }
  /// The object's label.
  var object: String { get }
  /// Whether the token would hand the key out to a program that asked.
  var isExtractable: Bool { get }
}

extension TokenKey {
  package var name: String { "The key \(object) in the token \(token.label)" }
}

/// An AES or triple-DES key in a token.
package struct TokenSecretKey: TokenKey, SecretHolder {
  package let token: Token
  package let object: String
  package let isExtractable: Bool
  package let algorithm: SymmetricKey.Algorithm
  package let size: Int
  private let handle: CK_OBJECT_HANDLE

  package init(_ object: String, in token: Token) throws(SeshellError) {
    (self.token, self.object) = (token, object)
    handle = try token.object(object, class: CKO_SECRET_KEY, kind: "AES or DES key")
    isExtractable = try token.releases(handle)
    switch try token.attribute(CKA_KEY_TYPE, of: handle)?.nativeNumber {
    case CKK_AES:
      (algorithm, size) = (
        .aes, Int(clamping: try token.attribute(CKA_VALUE_LEN, of: handle)?.nativeNumber ?? 0)
      )
    case CKK_DES2: (algorithm, size) = (.des, 16)
    case CKK_DES3: (algorithm, size) = (.des, 24)
    default:
      throw SeshellError(
        .invalidInput,
        "The key \(object) in the token \(token.label) is neither AES nor triple DES. Choose another.")
    }
  }

  package func crypt(_ data: Bytes, iv: Bytes?, encrypting: Bool) throws(SeshellError) -> Bytes {
    let (ecb, cbc) = algorithm == .aes ? (CKM_AES_ECB, CKM_AES_CBC) : (CKM_DES3_ECB, CKM_DES3_CBC)
    return try sized(
      data.count,
      token.run(
        "\(encrypting ? "encrypt" : "decrypt") with \(object)",
        { encrypting ? ($0.C_EncryptInit, $0.C_Encrypt) : ($0.C_DecryptInit, $0.C_Decrypt) },
        Mechanism(iv == nil ? ecb : cbc, iv ?? []), key: handle, input: data,
        capacity: data.count + algorithm.blockSize))
  }

  package func cmac(_ data: Bytes) throws(SeshellError) -> Bytes {
    try sized(
      algorithm.blockSize,
      token.run(
        "compute a CMAC with \(object)", { ($0.C_SignInit, $0.C_Sign) },
        Mechanism(algorithm == .aes ? CKM_AES_CMAC : CKM_DES3_CMAC), key: handle, input: data, capacity: 64))
  }

  private func sized(_ count: Int, _ output: Bytes) throws(SeshellError) -> Bytes {
    guard output.count == count else {
      throw SeshellError(
        .featureUnavailable,
        "\(name) gave \(output.count) bytes instead of \(count). Report this to the token's vendor.")
    }
    return output
  }
}
