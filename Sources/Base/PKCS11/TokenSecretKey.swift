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
    self.token = token
    self.object = object
    handle = try token.object(object, class: CKO_SECRET_KEY, kind: "AES or DES key")
    isExtractable = try token.releases(handle)
    switch try token.attribute(CKA_KEY_TYPE, of: handle)?.nativeNumber {
    case CKK_AES:
      algorithm = .aes
      size = Int(clamping: try token.attribute(CKA_VALUE_LEN, of: handle)?.nativeNumber ?? 0)
    case CKK_DES2:
      algorithm = .des
      size = 16
    case CKK_DES3:
      algorithm = .des
      size = 24
    default:
      throw SeshellError(
        .invalidInput,
        "The key \(object) in the token \(token.label) is neither AES nor triple DES. Choose another.")
    }
  }

  package func ecb(_ data: Bytes, encrypting: Bool) throws(SeshellError) -> Bytes {
    let mechanism = Mechanism(algorithm == .aes ? CKM_AES_ECB : CKM_DES3_ECB)
    return try sized(data.count, cipher(mechanism, data, encrypting: encrypting).run(in: token))
  }

  package func cbc(_ data: Bytes, iv: Bytes, encrypting: Bool) throws(SeshellError) -> Bytes? {
    let mechanism = Mechanism(algorithm == .aes ? CKM_AES_CBC : CKM_DES3_CBC, iv)
    guard let output = try cipher(mechanism, data, encrypting: encrypting).runIfOffered(in: token) else {
      return nil
    }
    return try sized(data.count, output)
  }

  package func cmac(_ data: Bytes) throws(SeshellError) -> Bytes? {
    let operation = KeyOperation(
      kind: .sign, mechanism: Mechanism(algorithm == .aes ? CKM_AES_CMAC : CKM_DES3_CMAC), key: handle,
      input: data, capacity: 64, name: "compute a CMAC with \(object)")
    guard let mac = try operation.runIfOffered(in: token) else { return nil }
    return try sized(algorithm.blockSize, mac)
  }

  private func cipher(_ mechanism: Mechanism, _ data: Bytes, encrypting: Bool) -> KeyOperation {
    KeyOperation(
      kind: encrypting ? .encrypt : .decrypt, mechanism: mechanism, key: handle, input: data,
      capacity: data.count + algorithm.blockSize, name: "\(encrypting ? "encrypt" : "decrypt") with \(object)"
    )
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
