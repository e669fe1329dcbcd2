import FoundationEssentials
import Support

extension SessionCore {
  /// Runs `body` in wired mode, and returns to management whatever becomes of it.
  package func whileWired<Result>(to credential: Credential, _ body: () throws -> Result) throws -> Result {
    try enterWiredMode(credential)
    let outcome = Swift.Result(catching: body)
    let leaving = Swift.Result { try returnToManagement() }
    let result = try outcome.get()
    try leaving.get()
    return result
  }

  /// Provisions and personalizes as one step: a credential that cannot be personalized is deleted again.
  /// `nothingRemains` is called before an error is thrown, if the card is known to be as it was.
  package func issue(
    _ identifier: UUID, name: String?, fields: [String: String], nothingRemains: () throws -> Void
  ) throws -> Credential {
    var made: Credential?
    do {
      _ = try configuration.catalog.bundle(identifier).manifest.values(for: .personalize, from: fields)
      let credential = try provision(identifier, name: name)
      made = credential
      _ = try whileWired(to: credential) { try run(.personalize, fields: fields) }
      return credential
    } catch {
      let failure = SeshellError(error)
      if let made {
        guard !failure.isCardLost, (try? delete(made)) != nil else {
          throw failure.withUnknownOutcome.adding("\(made.name) may be incomplete; delete it.")
        }
      }
      if !failure.isOutcomeUnknown { try nothingRemains() }
      throw failure
    }
  }
}
