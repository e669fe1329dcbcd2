import Scripting
import Support

/// What a batch's script declares. Under `run` they do nothing, so the same script can issue a single card.
package enum BatchStatements {
  package static var all: [Statement] { [column, identity] }

  private static let unique = Option.flag("unique", "No two rows may have the same value")
  private static let secret = Option.flag("secret", "Keep its values out of the ledger, reports and messages")
  private static let plain = Option.flag(
    "plain", "Its values are no secret and no payment card's number, whatever they look like")
  private static let defaultValue = Option.text(
    "default", "VALUE", "For an empty cell, or a file without the column")

  private static var column: Statement {
    let signature = Signature(
      "column", ["NAME"], summary: "In a batch's script: declare a column",
      options: [unique, secret, plain, defaultValue], example: "column number --unique"
    ).declaring { effects, invocation in
      let column = Effects.Column(
        name: invocation[0], isUnique: invocation.has(unique), isSecret: invocation.has(secret),
        isPlain: invocation.has(plain), defaultText: invocation.text(of: defaultValue))
      effects.declaredColumn = column
      effects.placeInBatch = .anywhere
      guard column.defaultText != nil else { return }
      effects.assignedName = column.name
      effects.carriesSecret = column.isSecret
    }
    return Statement(signature) { invocation in
      guard Script.isName(invocation[0]), invocation.operands[0].isLiteral else {
        throw signature.misuse("NAME is the column's variable, such as staff_number for \"Staff Number\".")
      }
      return { _ in Report() }
    }
  }

  private static var identity: Statement {
    let signature = Signature(
      "identity", ["VALUE"],
      summary: "In a batch's script: what tells this card from others, where its own numbers do not",
      example: "identity ${data}"
    ).declaring { effects, _ in
      effects.identifiesCard = true
      effects.placeInBatch = .anywhere
    }
    return Statement(signature) { invocation in
      let identity = invocation[0]
      return { _ in Report(["identity": .text(identity)], events: [.identified(identity)]) }
    }
  }
}
