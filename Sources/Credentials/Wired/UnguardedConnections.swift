import GlobalPlatform
import ISO7816
import Scripting
import Support

/// Raw mode: the whole card, with no credential and no guard.
struct RawConnection: ScriptCard {
  let access: CardAccess

  var channel: CardChannel { access.channel }

  func permit(_ command: CommandAPDU) {}

  func openSecureChannel(level: SecurityLevel?) throws -> SecureChannel {
    // Identifying the card selects its issuer domain, so it is done only when it could find keys.
    guard access.options.keys == nil, try !access.registry.cards(dependingOn: nil).isEmpty else {
      return try access.openSecureChannel(keysOf: nil, level: level)
    }
    let selected = channel.selectedName
    let card = try access.identify()
    if let selected { try channel.select(selected).accepted("to select \(selected.hex) again") }
    return try access.openSecureChannel(keysOf: card, level: level)
  }
}

/// A card as a terminal sees it. A terminal holds no card keys.
struct TerminalConnection: ScriptCard {
  let channel: CardChannel

  func permit(_ command: CommandAPDU) {}

  func openSecureChannel(level: SecurityLevel?) throws -> SecureChannel {
    throw SeshellError(
      .commandNotSupported, "A terminal has no card keys, so tap.sesh cannot use `secure open`.")
  }
}
