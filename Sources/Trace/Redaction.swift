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

  /// Whether data has EMV's object `5A` or `57` with a payment card's number in it.
  package static func holdsCardNumber(_ data: Bytes) -> Bool {
    data.indices.dropLast(8).contains { index in
      guard data[index] == 0x5A || data[index] == 0x57, (7...19).contains(data[index + 1]) else {
        return false
      }
      return isCardNumber(data[(index + 2)...].prefix(Int(data[index + 1])).hex.prefix(while: \.isNumber))
    }
  }

  /// Whether typed text has such a number, standing alone or in such an object.
  package static func holdsCardNumber(typed text: String) -> Bool {
    let joined = text.filter { !" :-".contains($0) }
    return joined.split { !$0.isNumber }.contains(where: isCardNumber)
      || joined.split { !$0.isHexDigit }.contains { run in
        // Letters of the words around it may have joined the hex, so both alignments are tried.
        [run, run.dropFirst()].contains {
          holdsCardNumber((try? Bytes(hex: $0.dropLast($0.count % 2))) ?? [])
        }
      }
  }

  private static func isCardNumber(_ text: Substring) -> Bool {
    let digits = text.compactMap(\.wholeNumberValue)
    let luhn = digits.reversed().enumerated().map { $1 << ($0 & 1) }.reduce(0) { $0 &+ $1 / 10 &+ $1 % 10 }
    return (13...19).contains(digits.count) && digits.first != 0 && luhn.isMultiple(of: 10)
  }

  /// The command in hex, with only the header left of one that carries a secret.
  package static func text(ofCommand command: Bytes, showingSecrets: Bool = false) -> String {
    carriesSecret(command) && !showingSecrets ? "\(command.prefix(4).hex) [masked]" : command.hex
  }
}
