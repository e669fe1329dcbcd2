import Scripting
import Support

/// What a batch's script declares. Under `run` they do nothing, so the same script can issue a single card.
package enum BatchStatements {
  package static var all: [Statement] { [column, identity] }

  private static var column: Statement {
    let signature = Signature(
      "column", ["NAME"], summary: "In a batch's script: declare a column",
      options: [
        .init("unique", nil, "No two rows may have the same value"),
        .init("secret", nil, "Keep its values out of the ledger, reports and messages"),
        .init("plain", nil, "Its values are no secret and no payment card's number, whatever they look like"),
        .init("default", "VALUE", "For an empty cell, or a file without the column"),
      ], example: "column number --unique"
    ).declaring { effects, invocation in
      effects.placeInBatch = .anywhere
      guard invocation.has("default") else { return }
      effects.assignedName = invocation[0]
      effects.carriesSecret = invocation.has("secret")
    }
    return Statement(signature) { invocation in
      guard Script.isName(invocation[0]), invocation.operands[0].isLiteral else {
        throw signature.misuse("NAME is the column's variable, such as staff_number for \"Staff Number\".")
      }
      return { _ in Report() }
    }
  }

  private static var identity: Statement {
    Statement(
      Signature(
        "identity", ["VALUE"],
        summary: "In a batch's script: what tells this card from others, where its own numbers do not",
        example: "identity ${data}"
      ).declaring { effects, _ in effects.placeInBatch = .anywhere }
    ) { invocation in
      { _ in Report(["identity": .text(invocation[0])], events: [.identified(invocation[0])]) }
    }
  }
}
