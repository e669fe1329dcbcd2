import CardManagement
import Credentials
import GlobalPlatform
import Keystore
import Support

extension User: Consent {}

extension Workspace {
  /// Runs `body` inside a secure channel to the card's domain.
  func managingCard<Result>(_ body: (CardManager) throws -> Result) throws -> Result {
    try withSession { core in
      let access = try core.managementAccess(for: "`gp`")
      return try access.asOwner { card in try body(CardManager(card: card, access: access, consent: user)) }
    }
  }

  /// The key with `label`, for signing or for putting on a card whole.
  func secretKey(_ label: String) throws -> ManagementKey {
    switch try keystore.key(label) {
    case .symmetric(let key): return .symmetric(key)
    case .privateKey(let key): return .privateKey(key)
    default:
      throw SeshellError(
        .invalidInput, "\(label) is not an AES, DES, EC or RSA key with its secret. See `key list`.")
    }
  }

  /// The public part of the key with `label`, which needs no passphrase; or the key itself if it is symmetric.
  func verificationKey(_ label: String) throws -> ManagementKey {
    let der = try keystore.record(label).publicKey
    return der.isEmpty ? try secretKey(label) : .publicKey(try .init(der: der))
  }
}
