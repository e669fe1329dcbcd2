import Credentials
import Scripting
import Support

/// Finds what the ledger knows a card by, without writing to it.
package enum CardIdentification {
  private static let sizeLimit = 128

  /// The card's own identity, or the one that `script` supplies, with the variables that it set on the way.
  package static func identity(of host: any ScriptHost, by script: BatchScript?) throws -> (
    card: String, variables: [String: Value]
  ) {
    guard let prologue = script?.prologue else {
      let identity = try host.withSession { session in
        try session.managementAccess(for: "Identifying").withCard(\.identity)
      }
      guard identity.isAnonymous else { return (identity.text, [:]) }
      throw SeshellError(
        .ineligible,
        "This card has no serial number, card number or diversification data, so the ledger cannot tell it from "
          + "the next. Have the script read something that differs and give it to `identity`.")
    }
    var lastReport = Report()
    let interpreter = Interpreter(table: host.commands, functions: host.functions) { report in
      lastReport = report
    }
    try interpreter.run(prologue)
    try host.withSession { try $0.returnToManagement() }
    guard case .identified(let text) = lastReport.events.first, (1...sizeLimit).contains(text.utf8.count),
      !text.hasControlCharacters
    else {
      throw SeshellError(
        .ineligible, "The script must give `identity` 1 to \(sizeLimit) bytes of printable text.")
    }
    return ("ID-" + text, interpreter.variables)
  }

  /// The refusal of a card that has the identity of `other`.
  static func twin(_ card: String, of other: String) -> SeshellError {
    SeshellError(
      .ineligible,
      "This card has the identity \(card), the same as \(other). If cards of this kind share one, "
        + "have the script read something that differs and give it to `identity`.")
  }
}
