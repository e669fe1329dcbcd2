import Cryptography
import FoundationEssentials
import Keystore
import Scripting
import Support

/// Cryptography on key handles. None of these returns a key's material.
enum KeyFunctions {
  static func stored(in keystore: Keystore, issuer: IssuerKeys, now: @escaping () -> Date) -> [Function] {
    [
      Function("key", ["LABEL"], "A handle on a key in the keystore") {
        .key(try keystore.key($0[0].asText()))
      },
      Function("days_left", ["CERTIFICATE"], "The whole days until it expires") {
        .number(try Certificate(encoded: $0[0].asBytes()).daysLeft(at: now()))
      },
      Function(
        "issuer_key", ["LABEL", "[TYPE]"],
        "A handle on a private key, or an \"aes\" or \"des\" key; it is generated if it is missing"
      ) {
        $0.count > 1
          ? .key(.symmetric(try issuer.symmetricKey($0[0].asText(), algorithm($0[1]))))
          : .key(.privateKey(try issuer.key($0[0].asText())))
      },
      Function(
        "certify", ["CA", "PUBLIC", "NAME", "DAYS"],
        "A DER certificate from the CA with that label, which is generated if it is missing"
      ) {
        let certificate = try issuer.certify(
          publicKey($0[1]), commonName: $0[2].asText(), days: $0[3].asNumber(), authority: $0[0].asText())
        return .bytes(try certificate.der())
      },
      Function(
        "distrust", ["CERTIFICATE", "CA"],
        "Why the CA with that label does not vouch for it now; empty text if it does"
      ) {
        let authority = try keystore.certificate($0[1].asText())
        return .text(
          try Certificate(encoded: $0[0].asBytes()).objection(trusting: authority, at: now()) ?? "")
      },
    ]
  }

  static var symmetric: [Function] {
    [
      Function("encrypt", ["KEY", "BYTES", "[IV]"], "Encrypts whole blocks: ECB, or CBC with an IV") {
        .bytes(try symmetricKey($0[0]).encrypt($0[1].asBytes(), mode($0)))
      },
      Function("decrypt", ["KEY", "BYTES", "[IV]"], "Decrypts whole blocks: ECB, or CBC with an IV") {
        .bytes(try symmetricKey($0[0]).decrypt($0[1].asBytes(), mode($0)))
      },
      Function("wrap", ["KEY", "OTHER", "[IV]"], "The key OTHER, encrypted under KEY") {
        .bytes(try symmetricKey($0[0]).wrap(symmetricKey($0[1]), mode($0)))
      },
      Function("cmac", ["KEY", "BYTES"], "The CMAC, one block long") {
        .bytes(try symmetricKey($0[0]).cmac($0[1].asBytes()))
      },
      Function("cbc_mac", ["KEY", "BYTES", "[IV]"], "ISO 9797-1 MAC algorithm 1, over whole blocks") {
        .bytes(try symmetricKey($0[0]).cbcMAC(macInput($0[1]), iv: $0.dropFirst(2).first?.asBytes()))
      },
      Function("retail_mac", ["KEY", "BYTES", "[IV]"], "ISO 9797-1 MAC algorithm 3, over whole blocks") {
        let key = try symmetricKey($0[0])
        let data = try macInput($0[1])
        guard key.algorithm == .des, key.material.count == 16, data.count.isMultiple(of: 8) else {
          throw SeshellError(.scriptFailed, "It takes a 16-byte DES key and whole blocks; see pad(BYTES, 8).")
        }
        return .bytes(try key.retailMAC(data, iv: $0.dropFirst(2).first?.asBytes()))
      },
      Function(
        "hmac", ["KEY", "BYTES", "[HASH]"], "The HMAC under a handle or bytes; HASH is \"sha256\" by default"
      ) {
        guard let digest = $0.count > 2 ? Digest(rawValue: try $0[2].asText().uppercased()) : .sha256 else {
          throw SeshellError(.scriptFailed, "HASH is sha1, sha224, sha256, sha384 or sha512.")
        }
        let key =
          if case .bytes(let bytes) = $0[0] { Secret(bytes) } else { try symmetricKey($0[0]).material }
        return .bytes(try digest.authenticate($0[1].asBytes(), key: key))
      },
      Function(
        "test_key", ["TYPE", "BYTES"],
        "A handle on an \"aes\" or \"des\" key that is no secret, as in test vectors"
      ) {
        .key(.symmetric(try SymmetricKey(algorithm($0[0]), Secret($0[1].asBytes()))))
      },
      Function("derive", ["KEY", "BYTES"], "A handle on the AES-128 key that is the CMAC under an AES key") {
        let master = try symmetricKey($0[0])
        guard master.algorithm == .aes else { throw $0[0].mismatch("an AES key") }
        return .key(.symmetric(try SymmetricKey(.aes, Secret(wiping: master.cmac($0[1].asBytes())))))
      },
      Function("kcv", ["KEY"], "The key's three-byte check value") {
        .bytes(try symmetricKey($0[0]).checkValue())
      },
    ]
  }

  static var asymmetric: [Function] {
    [
      Function(
        "public", ["KEY"], "The public key of a key or a certificate: an EC point, or DER for RSA"
      ) {
        let key: PublicKey =
          switch $0[0] {
          case .bytes(let der): try Certificate(encoded: der).publicKey()
          case .key(.certificate(let certificate)): try certificate.publicKey()
          case .key(.publicKey(let key)): key
          default: try privateKey($0[0]).publicKey
          }
        return .bytes(key.isElliptic ? try key.point() : try key.der())
      },
      Function("subject", ["CERTIFICATE"], "The subject, such as CN=Example") {
        .text(try Certificate(encoded: $0[0].asBytes()).subject())
      },
      Function(
        "ecdh", ["KEY", "PUBLIC", "INFO"], "A handle on the AES-128 key from ECDH and X9.63 with SHA-256"
      ) {
        let shared = try privateKey($0[0]).sharedSecret(with: publicKey($0[1]))
        return .key(.symmetric(try SymmetricKey(.aes, shared.x963(sharedInfo: $0[2].asBytes(), count: 16))))
      },
      Function("sign", ["KEY", "BYTES"], "An ECDSA or PKCS #1 v1.5 signature, with SHA-256") {
        .bytes(try privateKey($0[0]).sign($0[1].asBytes()))
      },
      Function("verify", ["PUBLIC", "BYTES", "SIGNATURE"], "Whether such a signature is right") {
        .truth(try publicKey($0[0]).verify($0[2].asBytes(), of: $0[1].asBytes()))
      },
    ]
  }

  private static func macInput(_ value: Value) throws -> Bytes {
    let data = try value.asBytes()
    guard !data.isEmpty else {
      throw SeshellError(.scriptFailed, "A MAC needs at least one block. Pad the data.")
    }
    return data
  }

  private static func mode(_ arguments: [Value]) throws -> SymmetricKey.Mode {
    arguments.count > 2 ? .cbc(iv: try arguments[2].asBytes()) : .ecb
  }

  private static func algorithm(_ value: Value) throws -> SymmetricKey.Algorithm {
    let algorithms: [String: SymmetricKey.Algorithm] = ["aes": .aes, "des": .des]
    guard let algorithm = algorithms[try value.asText().lowercased()] else {
      throw SeshellError(.scriptFailed, "TYPE is \"aes\" or \"des\".")
    }
    return algorithm
  }

  static func symmetricKey(_ value: Value) throws -> SymmetricKey {
    guard case .key(.symmetric(let key)) = value else { throw value.mismatch("an AES or DES key") }
    return key
  }

  private static func privateKey(_ value: Value) throws -> PrivateKey {
    guard case .key(.privateKey(let key)) = value else { throw value.mismatch("an EC or RSA private key") }
    return key
  }

  private static func publicKey(_ value: Value) throws -> PublicKey {
    if case .key(let stored) = value, let key = try stored.publicPart() { return key }
    let bytes = try value.asBytes()
    return bytes.first == 0x30 ? try PublicKey(der: bytes) : try PublicKey(point: bytes)
  }
}
