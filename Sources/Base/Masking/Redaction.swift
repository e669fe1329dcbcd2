import ISO7816
import Support

/// Decides what of a command may be shown or kept.
package enum Redaction {
  /// Whether a command that starts with these bytes carries a key, a PIN or another secret.
  ///
  /// Encrypted data counts too: on a card with the public test key, anyone could decrypt it.
  package static func carriesSecret(_ command: Bytes) -> Bool {
    guard command.count > 4 else { return false }
    switch command[1] {
    // VERIFY, CHANGE REFERENCE DATA, RESET RETRY COUNTER and PUT KEY.
    case 0x20, 0x21, 0x24, 0x25, 0x2C, 0x2D, 0xD8: return true
    // STORE DATA whose P1 says that it is encrypted (GlobalPlatform 2.3.1, table 11-89).
    case 0xE2: return command[0] & 0x80 != 0 && command[2] & 0x60 != 0
    default: return false
    }
  }

  /// Whether a command is STORE DATA, which may carry keys in the clear, or has another secret.
  package static func mayCarrySecret(_ command: Bytes) -> Bool {
    carriesSecret(command) || (command.count > 4 && command[1] == 0xE2) || holdsCardNumber(command)
  }

  /// The command in hex, with only the header left of one that carries a secret, and no card number.
  package static func text(ofCommand command: Bytes, showingSecrets: Bool = false) -> String {
    if showingSecrets { return command.hex }
    return carriesSecret(command) ? "\(command.prefix(4).hex) [masked]" : maskingCardNumbers(in: command).hex
  }
}
