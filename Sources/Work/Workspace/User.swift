import CardManagement
import Support

/// Whoever answers for the card: by consent that was given beforehand, or when asked.
package struct User: Consent, Sendable {
  /// Shows a question, and returns the line that was typed.
  package typealias Asking = @Sendable (_ question: String) throws -> String

  package let settings: CurrentSettings
  private let ask: Asking?
  private let typesCommands: Bool

  /// - Parameters:
  ///   - ask: `nil` where nobody can be asked.
  ///   - typesCommands: Whether a person types each command, which is their consent to presenting.
  package init(settings: CurrentSettings, ask: Asking? = nil, typesCommands: Bool = false) {
    self.settings = settings
    self.ask = ask
    self.typesCommands = typesCommands
  }

  package var canBeAsked: Bool { ask != nil }

  /// Whether the user agrees to `action`, such as "delete Office".
  func agrees(to action: String) throws -> Bool {
    if settings.value.consents { return true }
    guard let ask else {
      throw SeshellError(.accessDenied, "Consent is needed to \(action).").advising(
        WorkspaceRemedy.giveConsent)
    }
    let answer = try ask("Really \(action)? [y/N] ").lowercased()
    return answer == "y" || answer == "yes"
  }

  func agreesToPresent(_ name: String) throws -> Bool {
    try typesCommands || agrees(to: "present \(name)")
  }

  package func requireConsent(to action: String) throws {
    guard try agrees(to: action) else { throw SeshellError(.accessDenied, "Declined; nothing was changed.") }
  }

  package func requireIdentity(of card: String, because warning: String) throws {
    let given = try settings.value.irreversibleCard ?? ask?("\(warning)\nType \(card) to go on: ")
    guard given?.uppercased() == card else {
      throw SeshellError(.accessDenied, "\(warning) Nothing was changed.")
        .advising(WorkspaceRemedy.confirm(card: card))
    }
  }
}
