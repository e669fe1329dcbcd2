import Credentials
import GlobalPlatform
import ISO7816
import Keystore
import Scripting
import Support

/// What a `gp` command has once it is inside a secure channel to the card's domain.
struct Owner {
  let card: IdentifiedCard
  let access: CardAccess
  let user: User

  var domain: SecurityDomain { card.domain }

  /// Consent to something that cannot be undone on this card. `--yes` is not enough.
  func requireIdentity(because warning: String) throws {
    try user.requireIdentity(of: card.identity.text, because: warning)
  }

  func deletion(of target: AID, scope: Deletion.Scope) throws -> Deletion {
    try Deletion(of: target, scope: scope, on: card, access: access)
  }

  /// Says which credentials and applications would go, even with `--yes`, then asks and deletes.
  func carryOut(_ deletion: Deletion, send: Deletion.Sender) throws {
    let users = deletion.dependants.map(\.description).abridged
    // Consent names every credential that it covers, however many there are.
    let lost = deletion.lostCredentials.joined(separator: ", ")
    var action = "delete \(deletion.target)"
    if deletion.cascades { action += " with all its applications" + (users.isEmpty ? "" : " (\(users))") }
    if !lost.isEmpty { action += ", and lose the credentials \(lost)" }
    if deletion.applications?.isComplete != true {
      Output.notice("The card does not list all its applications, so more may go than is named.")
    }
    try user.requireConsent(to: action)
    do {
      try deletion.perform(send: send)
    } catch let error as SeshellError where error.isRefusalByCard {
      if error.statusWord == StatusWord.referencedDataNotFound.value { throw error.adding("See `gp list`.") }
      if users.isEmpty || deletion.cascades {
        throw error.adding("Something else on the card may depend on it, or it may be in ROM.")
      }
      throw error.adding("It is used by \(users); --cascade deletes a load file's applications too.")
    }
    if !lost.isEmpty { Output.notice("These credentials went with \(deletion.target): \(lost).") }
  }

  /// Keeps what a file that has just been loaded imports, for when it is replaced. The load does not depend on that.
  func noteLoad(_ request: ContentRequest) {
    guard let file = request.loading?.cap else { return }
    do { try access.registry.noteImports(of: file, card: card.identity.text) } catch {
      Output.notice("The imports of \(file.packageAID) are not on record. \(error)")
    }
  }
}

extension Workspace {
  func asOwner<Result>(_ body: (Owner) throws -> Result) throws -> Result {
    try withSession { core in
      let access = try core.managementAccess(for: "`gp`")
      return try access.asOwner { try body(Owner(card: $0, access: access, user: user)) }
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

extension Invocation {
  func aid(_ option: String) throws -> AID? { try parsed(option, AID.init(hex:)) }

  func hex(option: String) throws -> Bytes? { try parsed(option, Bytes.init(hex:)) }

  func privileges() throws -> Privileges? { try parsed("privileges", Privileges.init(parsing:)) }

  /// An option that is one byte in hex.
  func byte(_ option: String, in range: ClosedRange<UInt8> = 0x01...0x7F) throws -> UInt8? {
    try options[option].map { text in
      guard let value = UInt8(text, radix: 16), range.contains(value) else {
        throw signature.misuse("--\(option) is \(range.lowerBound.hex) to \(range.upperBound.hex), in hex.")
      }
      return value
    }
  }

  /// An option that is one of a set of words.
  func choice<Value>(_ option: String, _ parse: (String) -> Value?) throws -> Value? {
    try options[option].map { text in
      guard let value = parse(text.lowercased()) else {
        throw signature.misuse("--\(option) has a value that it does not take.")
      }
      return value
    }
  }

  func required<Value>(_ value: Value?, _ option: String) throws -> Value {
    guard let value else { throw signature.misuse("--\(option) is missing.") }
    return value
  }

  private func parsed<Value>(_ option: String, _ parse: (String) throws -> Value) throws -> Value? {
    do { return try options[option].map(parse) } catch { throw SeshellError(error).at("--\(option)") }
  }
}
