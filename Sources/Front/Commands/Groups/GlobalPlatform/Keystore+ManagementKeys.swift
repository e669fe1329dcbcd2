import GlobalPlatform
import Keystore
import Support

extension Keystore {
  /// The key with `label`, for signing or for putting on a card whole.
  func secretKey(_ label: String) throws -> ManagementKey {
    switch try key(label) {
    case .symmetric(let key): return .symmetric(key)
    case .privateKey(let key): return .privateKey(key)
    default:
      throw SeshellError(
        .invalidInput, "\(label) is not an AES, DES, EC or RSA key with its secret. See `key list`.")
    }
  }

  /// The public part of the key with `label`, which needs no passphrase; or the key itself if it is symmetric.
  func verificationKey(_ label: String) throws -> ManagementKey {
    let publicPart = try record(label).publicKey
    guard !publicPart.isEmpty else { return try secretKey(label) }
    return .publicKey(try .init(der: publicPart))
  }
}
