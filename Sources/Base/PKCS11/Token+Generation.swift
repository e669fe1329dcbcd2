import CPKCS11
import Cryptography
import Support

extension Token {
  private static let protected: Template = [CKA_PRIVATE: .yes, CKA_SENSITIVE: .yes, CKA_EXTRACTABLE: .no]

  /// Generates a key under each name, or none at all.
  package func generateSecretKeys(_ names: [String], algorithm: SymmetricKey.Algorithm, size: Int) throws {
    var made: [CK_OBJECT_HANDLE] = []
    do {
      for name in names {
        made.append(try generateSecretKey(name, algorithm: algorithm, size: size))
      }
    } catch {
      made.forEach(destroy)
      throw error
    }
  }

  private func generateSecretKey(_ name: String, algorithm: SymmetricKey.Algorithm, size: Int) throws
    -> CK_OBJECT_HANDLE
  {
    var template = try newObject(name).adding(Self.protected)
    // A key that may both wrap and decrypt can be used to read other keys out.
    template = template.adding([
      CKA_ENCRYPT: .yes, CKA_DECRYPT: .yes, CKA_WRAP: .no, CKA_UNWRAP: .no, CKA_DERIVE: .no,
    ])
    let mechanism: Mechanism
    if algorithm == .aes {
      mechanism = Mechanism(CKM_AES_KEY_GEN)
      template[CKA_VALUE_LEN] = .native(CK_ULONG(size))
    } else {
      mechanism = Mechanism(size == 16 ? CKM_DES2_KEY_GEN : CKM_DES3_KEY_GEN)
    }
    let operation = "generate \(name)"
    var outcome = try generateKey(operation, mechanism, template.adding([CKA_SIGN: .yes]))
    // A YubiHSM 2 has no CMAC, and makes no AES key that may sign.
    if outcome.result.isTemplateRefused || outcome.result.isMechanismRefused {
      outcome = try generateKey(operation, mechanism, template)
    }
    try check(outcome.result, operation)
    return outcome.key
  }

  private func generateKey(_ operation: String, _ mechanism: Mechanism, _ template: Template) throws
    -> (result: ReturnValue, key: CK_OBJECT_HANDLE)
  {
    try call(operation) { functions, session in
      var key: CK_OBJECT_HANDLE = 0
      let result = mechanism.withPointer { mechanism in
        template.withArray { attributes, count in
          functions.C_GenerateKey?(session, mechanism, attributes, count, &key)
        }
      }
      return (ReturnValue(result), key)
    }
  }

  /// Generates an EC key that signs and runs ECDH.
  package func generateKeyPair(_ name: String, curve: Curve) throws {
    try generatePair(
      name, CKM_EC_KEY_PAIR_GEN, shape: [CKA_EC_PARAMS: curve.encodedIdentifier()], uses: [CKA_DERIVE: .yes])
  }

  /// Generates an RSA key that signs.
  package func generateKeyPair(_ name: String, rsaBits bits: Int) throws {
    try generatePair(
      name, CKM_RSA_PKCS_KEY_PAIR_GEN,
      shape: [CKA_MODULUS_BITS: .native(CK_ULONG(bits)), CKA_PUBLIC_EXPONENT: [1, 0, 1]],
      uses: [:])
  }

  private func generatePair(_ name: String, _ mechanism: CK_MECHANISM_TYPE, shape: Template, uses: Template)
    throws
  {
    let common = try newObject(name)
    let publicPart = common.adding(shape).adding([CKA_VERIFY: .yes, CKA_ENCRYPT: .no, CKA_WRAP: .no])
    let privatePart = common.adding(Self.protected).adding(uses).adding([
      CKA_SIGN: .yes, CKA_DECRYPT: .no, CKA_UNWRAP: .no,
    ])
    let operation = "generate \(name)"
    let result = try call(operation) { functions, session in
      var publicKey: CK_OBJECT_HANDLE = 0
      var privateKey: CK_OBJECT_HANDLE = 0
      return Mechanism(mechanism).withPointer { mechanism in
        publicPart.withArray { publicAttributes, publicCount in
          privatePart.withArray { privateAttributes, privateCount in
            functions.C_GenerateKeyPair?(
              session, mechanism, publicAttributes, publicCount, privateAttributes, privateCount, &publicKey,
              &privateKey)
          }
        }
      }
    }
    try check(ReturnValue(result), operation)
  }

  /// Tokens allow two objects with one label, after which neither could be told from the other.
  private func newObject(_ name: String) throws -> Template {
    guard try objects([CKA_LABEL: Bytes(name.utf8)]).isEmpty else {
      throw SeshellError(.invalidInput, "The token \(label) already has an object named \(name).")
        .advising(TokenRemedy.attachOrRenameObject)
    }
    return [CKA_TOKEN: .yes, CKA_LABEL: Bytes(name.utf8), CKA_ID: try Randomness.system.bytes(16)]
  }
}
