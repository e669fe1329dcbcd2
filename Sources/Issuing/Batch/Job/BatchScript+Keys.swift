import Bundles
import CardManagement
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

  /// `cardKeys` names the keys that open every card of the batch.
  func keys(openingWith cardKeys: String?) throws -> Keys {
    var keys = Keys()
    keys.foreseen = body.keyLabels
    for call in analysis.calls where call.invocation.operands.allSatisfy(\.isLiteral) {
      keys.foreseen.formUnion(call.effects.labelsPutOnCard)
    }
    for use in bundles where use.isCertain {
      for kind in use.scripts { keys.foreseen.formUnion(try use.bundle.keyLabels(of: kind)) }
    }
    keys.domainKeys = Set(bundles.compactMap(\.bundle.domainKeyLabel))
    var lists = effects.compactMap(\.openingKeys)
    if let cardKeys { lists.append(cardKeys) }
    let names = lists.flatMap { list in list.split(separator: ",") }
    keys.opening = Set(names.map(KeyRing.label(in:))).subtracting(keys.foreseen)
    return keys
  }
}

extension Effects {
  /// The labels of the keys, or of their certificates, that the command writes to the card.
  var labelsPutOnCard: [String] { keysPutOnCard.map { KeyRing.label(in: $0.text) } }
}
