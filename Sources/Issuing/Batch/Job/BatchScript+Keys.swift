import Credentials
import Scripting

extension BatchScript {
  /// The labels of the stored keys that a script deals with.
  struct Keys: Sendable {
    /// Those that cards will depend on, as far as that shows without running it.
    var foreseen: Set<String> = []
    /// The master keys of credentials' own domains, in any bundle that it may use.
    var domainKeys: Set<String> = []
    /// Those that only open a secure channel.
    var opening: Set<String> = []
  }

  /// `cardKeys` is what `--keys` names for the whole batch.
  func keys(openingWith cardKeys: String?) throws -> Keys {
    var keys = Keys()
    keys.foreseen = body.keyLabels
    for call in invocations where call.operands.allSatisfy(\.isLiteral) {
      keys.foreseen.formUnion(call.keysPutOnCard)
    }
    for use in bundles where use.isCertain {
      for kind in use.scripts { keys.foreseen.formUnion(try use.bundle.keyLabels(of: kind)) }
    }
    keys.domainKeys = Set(bundles.compactMap(\.bundle.domainKeyLabel))
    let named = [cardKeys].compactMap { $0 } + invocations.compactMap { $0.options["keys"] }
    let opening = named.flatMap { $0.split(separator: ",") }.map(Self.label(in:))
    keys.opening = Set(opening).subtracting(keys.foreseen)
    return keys
  }

  /// A key set's name without the diversification that may follow it.
  fileprivate static func label(in name: some StringProtocol) -> String { String(name.prefix { $0 != ":" }) }
}

extension Invocation {
  /// The labels of the keys, or of their certificates, that the command writes to the card.
  var keysPutOnCard: [String] { effects.keysPutOnCard.map { BatchScript.label(in: $0.text) } }
}
