import Cryptography
import PKCS11
import Platform
import Support

/// Where a key lives when a PKCS#11 token holds it.
package struct TokenReference: Equatable, Sendable {
  /// The path of the token's library.
  package let module: String
  /// The token's label.
  package let token: String
  /// The objects' labels: one, or for a key set those of ENC, MAC and DEK.
  package let objects: [String]

  /// The module for a new key that names none, and for a stored key whose own is not on this machine.
  package static var defaultModule: String? {
    EnvironmentVariables.nonEmptyValue(of: "SESHELL_PKCS11_MODULE")
  }

  package init(module: String, token: String, objects: [String]) throws(SeshellError) {
    let names = [module, token] + objects
    guard !objects.isEmpty, names.allSatisfy({ !$0.isEmpty && !$0.hasControlCharacters }) else {
      throw SeshellError(
        .invalidInput, "The names of a module, a token and its objects are plain text, and not empty.")
    }
    self.module = module
    self.token = token
    self.objects = objects
  }

  /// `nil` for a key that no token holds.
  init?(of key: StoredKey) throws {
    guard let token = key.tokenKeys.first?.token else { return nil }
    try self.init(module: token.modulePath, token: token.label, objects: key.tokenKeys.map(\.object))
  }

  /// Reads `lines`.
  init?(lines: String) {
    let parts = lines.split(separator: "\n").map(String.init)
    guard parts.count > 2 else { return nil }
    try? self.init(module: parts[0], token: parts[1], objects: Array(parts[2...]))
  }

  var lines: String { ([module, token] + objects).joined(separator: "\n") }

  /// This reference as it works on this machine.
  var relocated: TokenReference {
    guard module.hasPrefix("/"), !Files.exists(module), let other = Self.defaultModule else { return self }
    return (try? TokenReference(module: other, token: token, objects: objects)) ?? self
  }

  /// Throws unless a token can hold such a key under these names.
  func validate(for kind: KeyKind, diversification: KeySet.Diversification?) throws(SeshellError) {
    if kind == .cert || kind == .publicKey {
      throw SeshellError(.invalidInput, "A token holds keys of type aes, des, scp, ec and rsa.")
        .advising(KeystoreRemedy.importPublicKey)
    }
    if kind == .scp, diversification == nil {
      throw SeshellError(
        .invalidInput, "A key set in a token is a master set, since a card's own keys must be sent to it."
      )
      .advising(KeystoreRemedy.addDiversification)
    }
    guard objects.count == 1 || (kind == .scp && objects.count == 3) else {
      throw SeshellError(.invalidInput, "Name one object, or for a key set three, as ENC,MAC,DEK.")
    }
  }

  /// A handle on the objects, which must be of `kind`.
  func key(in token: Token, kind: KeyKind, diversification: KeySet.Diversification?) throws -> StoredKey {
    let key: StoredKey
    if kind == .ec || kind == .rsa {
      key = .privateKey(PrivateKey(heldBy: try TokenPrivateKey(objects[0], in: token)))
    } else {
      let held = try objects.map { try TokenSecretKey($0, in: token) }
      if let method = diversification {
        guard held.allSatisfy({ $0.algorithm == method.algorithm }) else {
          throw SeshellError(
            .invalidInput,
            "\(method) diversification takes \(method.algorithm.rawValue) master keys, which these are not."
          )
          .advising(KeystoreRemedy.correctDiversification)
        }
        key = .keySet(try KeySet(held.map(Secret.init(heldBy:)), diversification: method))
      } else {
        key = .symmetric(try SymmetricKey(held[0].algorithm, Secret(heldBy: held[0])))
      }
    }
    try key.require(kind)
    return key
  }

  /// Generates the objects in the token.
  func generate(in token: Token, kind: KeyKind, bits: Int, diversification: KeySet.Diversification?) throws {
    switch kind {
    case .ec: try token.generateKeyPair(objects[0], curve: Curve(rawValue: "P-\(bits)") ?? .p256)
    case .rsa: try token.generateKeyPair(objects[0], rsaBits: bits)
    default:
      let algorithm = diversification?.algorithm ?? kind.symmetricAlgorithm
      try token.generateSecretKeys(objects, algorithm: algorithm, size: bits / 8)
    }
  }
}

extension StoredKey {
  /// The token's objects behind this key; none if the keystore holds it.
  var tokenKeys: [any TokenKey] {
    switch self {
    case .symmetric(let key): [key.material.holder as? any TokenKey].compactMap { $0 }
    case .keySet(let set): [set.enc, set.mac, set.dek].compactMap { $0.holder as? any TokenKey }
    case .privateKey(let key): [key.holder as? any TokenKey].compactMap { $0 }
    case .certificate, .publicKey: []
    }
  }
}
