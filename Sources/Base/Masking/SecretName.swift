/// Tells from the name of a variable, a column or a field whether its values are secret.
///
/// Case and separators do not matter: `admin-pin`, `admin_pin`, `adminPIN` and `ADMINPIN` are alike.
package enum SecretName {
  /// These count at the end of a word too, as in `userpin`.
  private static let endings: [String] = [
    "pin", "puk", "password", "passwd", "passphrase", "passcode", "pwd", "secret", "key", "cvv", "cvc",
  ]
  /// These count only as whole words. They are a SIM's codes and keys, and a payment card's security code.
  private static let wholeWords: Set<String> = ["adm", "chv", "ki", "opc", "csc", "pw"]
  /// What may be joined to the end of such a word, as in `pinblock`.
  private static let joinedWords: [String] = [
    "s", "code", "block", "data", "value", "hex", "number", "set", "old", "new", "enc", "mac", "dek",
  ]
  /// A name that ends in one of these tells something about a secret, and does not hold it.
  private static let descriptions: Set<String> = [
    "version", "index", "id", "label", "type", "length", "size", "count", "tries", "retries", "kcv",
  ]
  private static let publicWords: Set<String> = ["pub", "pubkey"]
  private static let cardNumberWords: Set<String> = ["pan", "dpan", "fpan"]

  /// Whether the values are PINs, passwords, keys or the like, of which nothing may be shown.
  package static func isSecret(_ name: String) -> Bool {
    let words = words(of: name)
    guard let last = words.last, !descriptions.contains(last) else { return false }
    // Before another word, as in `pass_number`, it is a ticket.
    if words.last(where: { word in word != "old" && word != "new" }) == "pass" { return true }
    // Only a key can be public: `public_wifi_password` is a secret.
    let isPublic = words.contains { word in word.contains("public") || publicWords.contains(word) }
    return words.contains { word in isSecretWord(word) && !(isPublic && word.contains("key")) }
  }

  /// Whether the values are payment cards' numbers, of which the last four digits may be shown.
  package static func isCardNumber(_ name: String) -> Bool {
    words(of: name).contains(where: cardNumberWords.contains)
  }

  private static func isSecretWord(_ word: String) -> Bool {
    if wholeWords.contains(word) || endings.contains(where: word.hasSuffix) { return true }
    return joinedWords.contains { joined in
      word.hasSuffix(joined) && endings.contains(where: word.dropLast(joined.count).hasSuffix)
    }
  }

  /// The runs of letters in lower case, divided where a capital starts a word, as in `newPINBlock`.
  private static func words(of name: String) -> [String] {
    var words: [String] = []
    for run in name.split(whereSeparator: { !$0.isLetter }) {
      let letters = Array(run)
      var start = 0
      for index in letters.indices.dropFirst() where letters[index].isUppercase {
        let followsSmallLetter = letters[index - 1].isLowercase
        // Two small letters are asked for, so that `PINs` and `OPc` stay whole.
        let startsWord = letters.dropFirst(index + 1).prefix(2).count(where: \.isLowercase) == 2
        guard followsSmallLetter || startsWord else { continue }
        words.append(String(letters[start..<index]).lowercased())
        start = index
      }
      words.append(String(letters[start...]).lowercased())
    }
    return words
  }
}
