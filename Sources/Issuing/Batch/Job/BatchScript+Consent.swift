import Bundles
import Scripting

/// A batch asks once, at its start, and the answer covers only what the question named.
extension BatchScript {
  /// What the operator must agree to before the first card, in the script's order.
  package var actionsNeedingConsent: [String] {
    actions(of: invocations.filter { $0.effects.question?.isCertain == true })
  }

  /// What asks only on some cards, such as those that have keys or the load file already.
  package var actionsThatMayAsk: [String] {
    get throws {
      var asking = invocations.filter {
        $0.effects.question?.isCertain == false && $0.effects.bundleScript == nil
      }
      let provisioned = effects.count { $0.configuration != nil }
      for kind in BundleScript.allCases {
        let calls = invocations.filter { call in
          call.effects.bundleScript == kind.rawValue && call.effects.question?.isCertain == false
        }
        // A new credential has nothing to lose.
        if kind != .maintain, calls.count <= provisioned { continue }
        let users = bundles.filter { $0.scripts.contains(kind) }
        if try users.contains(where: { try $0.bundle.asksForConsent(in: kind) }) { asking += calls }
      }
      return actions(of: asking)
    }
  }

  private func actions(of invocations: [Invocation]) -> [String] {
    var seen: Set<String> = []
    let asked = invocations.filter { !$0.has("yes") }.compactMap(\.consentAction)
    return asked.filter { seen.insert($0).inserted }
  }
}

extension Invocation {
  /// The command and its effect, as a question names them. `nil` if it does nothing to a card that needs consent.
  var consentAction: String? { effects.question.map { "`\($0.command)` (\($0.consequence))" } }
}
