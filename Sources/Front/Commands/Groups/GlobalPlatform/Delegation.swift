import CardManagement
import Keystore
import Scripting
import Support

/// The options of delegated management, which every command that changes a card's content takes.
struct Delegation {
  // Of a list that is given twice, the last counts.
  static let tokenKey = Option.keyLabel(
    "token-key", "Sign each command's delegated management token with this key")
  static let tokens = Option.hex(
    "token", placeholder: "HEX,", "Tokens that someone else signed, one for each command, in order"
  ).commaSeparated.repeating
  static let receiptKey = Option.keyLabel("receipt-key", "Check each receipt with this key")
  static let signOnly = Option.flag(
    "sign-only", "Print the tokens, DAP signature and hash for the domain in --sd, with no card")
  static let receipts = Option.hex(
    "verify-receipt", placeholder: "HEX,",
    "Check these receipts for this command with --receipt-key, with no card"
  ).commaSeparated.repeating
  static let options: [any AnyOption] = [tokenKey, tokens, receiptKey, signOnly, receipts]

  let tokenKey: String?
  let tokens: [Bytes]
  let receiptKey: String?
  let signsOnly: Bool
  let receipts: [Bytes]

  init(_ invocation: Invocation) throws {
    tokenKey = try invocation[Self.tokenKey]
    receiptKey = try invocation[Self.receiptKey]
    tokens = try invocation[Self.tokens] ?? []
    receipts = try invocation[Self.receipts] ?? []
    signsOnly = invocation.has(Self.signOnly)
    guard tokens.isEmpty || tokenKey == nil else {
      throw invocation.signature.misuse("Give --token or --token-key, not both.")
    }
    if invocation.has(Self.receipts), receipts.isEmpty || receiptKey == nil || signsOnly {
      throw invocation.signature.misuse(
        "--verify-receipt takes receipts, needs --receipt-key, and does not go with --sign-only.")
    }
  }

  var needsHash: Bool { tokenKey != nil || !tokens.isEmpty || signsOnly }
  var isOffline: Bool { signsOnly || !receipts.isEmpty }

  /// The keys are fetched here, so that a missing one stops the command before the card is touched.
  func management(withKeysFrom keystore: Keystore) throws -> DelegatedManagement {
    try DelegatedManagement(
      tokenKey: tokenKey.map(keystore.secretKey), tokens: tokens,
      receiptKey: receiptKey.map(keystore.verificationKey))
  }
}
