import GlobalPlatform
import ISO7816
import Scripting
import Support

/// A conversation with one credential that cannot leave it.
final class WiredConnection: ScriptCard {
  let credential: Credential
  /// `nil` if the credential's bundle has left the catalog.
  let bundle: AppletBundle?
  let card: IdentifiedCard
  /// The instance that scripts start on.
  let instance: AID
  private let access: CardAccess
  /// Set while the credential is activated only so that a contactless-only reader can reach it.
  private var isActivatedForAccess = false

  init(
    _ credential: Credential, bundle: AppletBundle?, card: IdentifiedCard, instance: AID, access: CardAccess
  ) {
    self.credential = credential
    self.bundle = bundle
    self.card = card
    self.instance = instance
    self.access = access
  }

  var channel: CardChannel { access.channel }

  /// The instances that a terminal may reach.
  var contactlessInstances: [AID] {
    credential.instances.map(\.plan.aid).filter { bundle?.manifest.isContactless($0) == true }
  }

  func permit(_ command: CommandAPDU) throws {
    let escape: String? =
      if command.ins == 0x70 || command.logicalChannel != 0 {
        "MANAGE CHANNEL, other logical channels and reader commands are refused"
      } else if command.ins == 0xA4, command.p1 == 0x04,
        command.p2 & 0x03 != 0 || !credential.instances.contains(where: { $0.plan.aid.bytes == command.data })
      {
        "SELECT may name only its own instances, in full"
      } else {
        nil
      }
    guard let escape else { return }
    throw SeshellError(
      .commandNotSupported,
      "Wired mode stays inside \(credential.name): \(escape). Use `end` and `raw` to go elsewhere.")
  }

  func openSecureChannel(level: SecurityLevel?) throws -> SecureChannel {
    try access.openSecureChannel(keysOf: card, level: level)
  }

  /// Selects the instance. Over a contactless-only reader that takes activating it first.
  func select() throws {
    var status = try channel.select(instance.bytes).status
    if status != .success, let registry = try ContactlessRegistry(on: channel),
      try registry.isActivated(instance) == false
    {
      try registry.set(contactlessInstances, activated: true)
      isActivatedForAccess = true
      status = try channel.select(instance.bytes).status
    }
    guard status != .success else { return }
    throw SeshellError(
      status == .notFound ? .credentialDoesNotExist : .cardRefused,
      status.refusal(of: "to select \(credential.name)").message + " Check it with `list`.",
      statusWord: status.value)
  }

  /// Makes the credential reachable from the field or not, on a card with a contactless registry.
  /// Afterwards the credential is no longer selected.
  func setActivated(_ activated: Bool) throws {
    isActivatedForAccess = false
    guard !contactlessInstances.isEmpty else { return }
    try ContactlessRegistry(on: channel)?.set(contactlessInstances, activated: activated)
  }

  /// Deselects the credential, which also ends its secure channel and frees it for the other interface.
  func leave() throws {
    if isActivatedForAccess { try setActivated(false) }
    _ = try channel.select(card.domain.aid.bytes)
  }
}
