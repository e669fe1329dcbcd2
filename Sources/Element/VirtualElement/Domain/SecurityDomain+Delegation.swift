import Cryptography
import ISO7816
import JavaCardVM
import Support

// Who may manage content, and the proofs of Delegated Management (GlobalPlatform 2.3.1, 9.1.3, C.4 and C.5).
extension SecurityDomain {
  /// Leave to carry out one command.
  struct Authorization {
    /// The token's identifier, which the confirmation repeats.
    let tokenIdentifier: Bytes?
  }

  /// `signed` is the command's data up to its token, and `parameters` may hold the token's template.
  func authorize(_ command: CommandAPDU, signed: Bytes, token: Bytes, parameters: [TLV]) throws
    -> Authorization
  {
    guard !entry.privileges.isDisjoint(with: [.authorizedManagement, .delegatedManagement]) else {
      throw Refusal(.conditionsNotSatisfied, "The domain has neither Authorized nor Delegated Management.")
    }
    _ = try receivingDomain(aid.bytes)
    guard entry.privileges.contains(.delegatedManagement) else {
      guard token.isEmpty else { throw Refusal(.wrongData, "Only Delegated Management takes a token.") }
      return Authorization(tokenIdentifier: nil)
    }
    guard !token.isEmpty else {
      throw Refusal(.conditionsNotSatisfied, "Delegated Management needs a token.")
    }
    guard let verifier = holder(of: .tokenVerification), let key = registry[domain: verifier][.token] else {
      throw Refusal(.conditionsNotSatisfied, "No domain above this one has a token key (version 70).")
    }
    let message = [command.p1, command.p2] + signed.count.bigEndianBytes(signed.count > 255 ? 3 : 1) + signed
    guard try key.verifies(token, of: message) else {
      throw Refusal(.conditionsNotSatisfied, "The token is wrong.")
    }
    if let receipts, receipts.counter >= 0xFFFF {
      throw Refusal(.conditionsNotSatisfied, "The confirmation counter is spent.")
    }
    let identifier = try parameters[tag: TokenTag.controlReference]?.objects()[tag: TokenTag.identifier]
    if let identifier, identifier.count > 64 {
      throw Refusal(.wrongData, "A token's identifier ends at 64 bytes.")
    }
    return Authorization(tokenIdentifier: identifier)
  }

  /// The answer to a command that has been carried out (11.1.6). `subject` is what the receipt vouches for.
  func confirm(_ authorization: Authorization, _ subject: Bytes) throws -> Bytes {
    guard let (generator, key, counter) = receipts else { return [0] }
    let objects = registry[domain: generator].objects
    let unique = (objects[DataTag.issuerNumber] ?? []) + (objects[DataTag.cardNumber] ?? [])
    var fields = [counter.bigEndianBytes(2), unique]
    if let identifier = authorization.tokenIdentifier { fields.append(identifier) }
    let details = fields.flatMap(\.berPrefixed)
    registry[domain: generator].objects[DataTag.confirmationCounter] = (counter + 1).bigEndianBytes(2)
    let receipt = try key.contentMAC(details + subject)
    return (receipt.berPrefixed + details).berPrefixed
  }

  /// Receipts are optional, and this card gives them once it has the key.
  private var receipts: (generator: AID, key: SymmetricKey, counter: UInt64)? {
    guard entry.privileges.contains(.delegatedManagement), let generator = holder(of: .receiptGeneration),
      let key = registry[domain: generator][.receipt]?.symmetric
    else { return nil }
    let counter = registry[domain: generator].objects[DataTag.confirmationCounter]?.bigEndianValue ?? 0
    return (generator, key, counter)
  }

  /// The nearest domain above this one with the privilege.
  private func holder(of privilege: Privileges) -> AID? {
    registry.lineage(of: aid).first { domain in domain.privileges.contains(privilege) && domain.isReadyDomain
    }?.aid
  }
}
