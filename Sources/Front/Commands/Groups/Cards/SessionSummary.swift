import Credentials
import Scripting

/// A session's state, as commands show it.
struct SessionSummary {
  let stateName: String
  /// The one that is wired or presented.
  let credential: Credential?

  init(of core: SessionCore) {
    switch core.state {
    case .management:
      stateName = core.isRaw ? "raw" : "management"
      credential = nil
    case .wired(let wired):
      stateName = "wired"
      credential = wired
    case .cardEmulation(let presented):
      stateName = "cardEmulation"
      credential = presented
    case .invalid:
      stateName = "invalid"
      credential = nil
    }
  }

  /// The JSON fields of a command that changes the state.
  var report: Report {
    Report([
      "state": .text(stateName), "identifier": .optional(credential?.identifier.text),
      "name": .optional(credential?.name),
    ])
  }
}
