import Bundles
import Credentials
import Scripting

/// A batch asks once, at its start, and the answer covers only what the question named.
extension BatchScript {
  private static let scriptsThatMayAsk: [BundleScript] = [.exchangeKeys, .personalize, .maintain]

  /// What the operator must agree to before the first card, in the script's order.
  package var actionsNeedingConsent: [String] {
    let mayAsk = Self.scriptsThatMayAsk.map(\.rawValue) + ["gp install"]
    return actions(of: invocations.filter { !mayAsk.contains($0.signature.name) })
  }

  /// What asks only on some cards, such as those that have keys or the load file already.
  package var actionsThatMayAsk: [String] {
    get throws {
      var asking = calls(to: ["gp install"])
      for kind in Self.scriptsThatMayAsk {
        let calls = self.calls(to: [kind.rawValue])
        let provisioned = self.calls(to: ["provision"]).count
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
    return invocations.filter { !$0.has("yes") }.compactMap(\.consentAction).filter {
      seen.insert($0).inserted
    }
  }
}

extension Invocation {
  /// The command and its effect, as a question names them. `nil` if it does nothing to a card that needs consent.
  var consentAction: String? {
    switch signature.name {
    case "delete": "`delete` (deletes a credential and its keys)"
    case "gp delete" where has("cascade"): "`gp delete --cascade` (deletes a load file with its applications)"
    case "gp delete": "`gp delete` (deletes card content)"
    case "gp install" where has("replace"): "`gp install --replace` (deletes the old applets with their data)"
    case "gp put-keys" where has("add"): "`gp put-keys --add` (adds a key set)"
    case "gp put-keys": "`gp put-keys` (replaces the keys)"
    case "gp put-key" where has("replace"): "`gp put-key --replace` (replaces a key)"
    case "gp delete-keys": "`gp delete-keys` (deletes keys)"
    case "gp life-cycle" where !operands[0].isLiteral || self[0].lowercased() == "locked":
      "`gp life-cycle locked` (locks the card)"
    case "emulate", "qr": "`\(signature.name)` (presents a credential)"
    case "wired" where has("authorize"): "`wired --authorize` (presents a credential)"
    case "exchange-keys", "personalize", "maintain":
      "`\(signature.name)` (may replace what a credential holds)"
    default: nil
    }
  }
}
