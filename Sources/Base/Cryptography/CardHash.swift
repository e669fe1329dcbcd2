import COpenSSL

/// A hash function that applets can ask for. These are more than `Digest`, which the host offers its users.
/// The raw value is OpenSSL's name.
package enum CardHash: String, Sendable {
  case md5 = "MD5"
  case ripemd160 = "RIPEMD160"
  case sha1 = "SHA1"
  case sha224 = "SHA224"
  case sha256 = "SHA256"
  case sha384 = "SHA384"
  case sha512 = "SHA512"
  case sha3x224 = "SHA3-224"
  case sha3x256 = "SHA3-256"
  case sha3x384 = "SHA3-384"
  case sha3x512 = "SHA3-512"

  /// The bytes in a hash.
  package var size: Int {
    switch self {
    case .md5: 16
    case .ripemd160, .sha1: 20
    case .sha224, .sha3x224: 28
    case .sha256, .sha3x256: 32
    case .sha384, .sha3x384: 48
    case .sha512, .sha3x512: 64
    }
  }

  /// False if this OpenSSL lacks it, as those before 3.0.7 lack RIPEMD-160.
  package var isAvailable: Bool {
    let found = EVP_MD_fetch(nil, rawValue, nil)
    EVP_MD_free(found)
    ERR_clear_error()
    return found != nil
  }

  /// Whether `CardDigest` can go on from an intermediate state.
  package var isResumable: Bool { [.sha1, .sha224, .sha256, .sha384, .sha512].contains(self) }
}
