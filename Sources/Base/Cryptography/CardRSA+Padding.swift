import COpenSSL
import Support

// The paddings of PKCS #1 are OpenSSL's, run under a key with this modulus and the exponent 1. Its "ciphertexts"
// and "signatures" are the padded blocks themselves. Each method fails if the data does not fit the key or scheme.
extension CardRSA {
  package enum Padding {
    /// Version 1.5 for signing: block type 1, with a DigestInfo if there is a hash.
    case signature(CardHash?)
    /// Version 1.5 for encryption: block type 2.
    case encryption
    /// With an empty label, and MGF1 of the same hash.
    case oaep(CardHash)
    case pss(CardHash, saltLength: Int)

    fileprivate var parameters: [Parameter] {
      switch self {
      case .signature(nil): [.text("pad-mode", "pkcs1")]
      case .signature(let hash?): [.text("pad-mode", "pkcs1"), .text("digest", hash.rawValue)]
      // From 3.2 on OpenSSL hides a wrong padding behind a made-up message. A card throws.
      case .encryption: [.text("pad-mode", "pkcs1"), .number("implicit-rejection", 0)]
      case .oaep(let hash): [.text("pad-mode", "oaep"), .text("digest", hash.rawValue)]
      case .pss(let hash, let length):
        [.text("pad-mode", "pss"), .text("digest", hash.rawValue), .text("saltlen", String(length))]
      }
    }
  }

  /// Pads a message or hash, and transforms it.
  package func seal(_ data: Bytes, _ padding: Padding) -> Bytes? {
    let block =
      switch padding {
      case .signature, .pss:
        run(EVP_PKEY_sign_init_ex, padding) { context, output, size in
          EVP_PKEY_sign(context, output, size, data, data.count)
        }
      case .encryption, .oaep:
        run(EVP_PKEY_encrypt_init_ex, padding) { context, output, size in
          EVP_PKEY_encrypt(context, output, size, data, data.count)
        }
      }
    return block.flatMap(transform)
  }

  /// Transforms a block and removes its padding, which cannot be PSS.
  package func open(_ sealed: Bytes, _ padding: Padding) -> Bytes? {
    guard sealed.count == modulus.count, let block = transform(sealed) else { return nil }
    guard case .signature = padding else {
      return run(EVP_PKEY_decrypt_init_ex, padding) { context, output, size in
        EVP_PKEY_decrypt(context, output, size, block, block.count)
      }
    }
    return run(EVP_PKEY_verify_recover_init_ex, padding) { context, output, size in
      EVP_PKEY_verify_recover(context, output, size, block, block.count)
    }
  }

  package func verify(_ signature: Bytes, of hash: Bytes, _ padding: Padding) -> Bool {
    guard signature.count == modulus.count, let block = transform(signature) else { return false }
    let outcome = run(EVP_PKEY_verify_init_ex, padding) { context, _, _ in
      EVP_PKEY_verify(context, block, block.count, hash, hash.count)
    }
    return outcome != nil
  }

  private func run(
    _ start: (OpaquePointer?, UnsafePointer<OSSL_PARAM>?) -> Int32, _ padding: Padding,
    _ operation: (OpaquePointer, UnsafeMutablePointer<UInt8>, UnsafeMutablePointer<Int>) -> Int32
  ) -> Bytes? {
    let modulus = modulus
    guard modulus.count > 11 else { return nil }
    let identity: [Parameter] = [.integer("n", modulus), .integer("e", [1]), .integer("d", [1])]
    return KeyPointer(type: "RSA", selection: shim_key_pair(), identity)?.withOperation { context in
      guard padding.parameters.withArray({ start(context, $0) }) > 0 else { return nil }
      return Bytes { output, size in operation(context, output, size) }
    }
  }
}
