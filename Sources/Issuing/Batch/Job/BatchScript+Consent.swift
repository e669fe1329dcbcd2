import Bundles
import Scripting

/// A batch asks once, at its start, and the answer covers only what the question named.
extension BatchScript {
  /// What the operator must agree to before the first card, in the script's order.
  package var actionsNeedingConsent: [String] { actions(of: effects.filter(\.alwaysAsks)) }

  /// What asks only on some cards, such as those that have keys or the load file already.
  package var actionsThatMayAsk: [String] {
    get throws {
      let uncertain = effects.filter { $0.question != nil && !$0.alwaysAsks }
      var asking = uncertain.filter { $0.bundleScript == nil }
      let provisioned = effects.count { $0.configuration != nil }
      for kind in BundleScript.allCases {
        let calls = uncertain.filter { $0.bundleScript == kind.rawValue }
        // A new credential has nothing to lose.
        if kind != .maintain, calls.count <= provisioned { continue }
        let users = bundles.filter { $0.scripts.contains(kind) }
        if try users.contains(where: { try $0.bundle.asksForConsent(in: kind) }) { asking += calls }
      }
      return actions(of: asking)
    }
  }

  private func actions(of commands: [Effects]) -> [String] {
    var seen: Set<String> = []
    let asked = commands.filter { !$0.isConsented }.compactMap(\.consentAction)
    return asked.filter { action in seen.insert(action).inserted }
  }
}

extension Effects {
  /// The command and its effect, as a question names them. `nil` if it does nothing to a card that needs consent.
  var consentAction: String? {
    guard let question else { return nil }
    return "`\(question.command)` (\(question.consequence))"
  }

  fileprivate var alwaysAsks: Bool { question?.isCertain ?? false }
}
