/// Where one worker's cards come from.
package protocol Feeder: AnyObject {
  var name: String { get }
  /// Waits for the next card, asking `demand` as it does. `nil` means that no more will come.
  func next(demand: () throws -> Demand) throws -> FedCard?
}

/// Which cards the line still has a use for.
package enum Demand: Comparable {
  case nothing
  /// An unfinished card that is at hand, but none that would have to be waited for.
  case unfinishedAtHand
  case unfinished
  case any
}

package struct FedCard {
  /// The reader's name, as the ledger keeps it.
  package let reader: String
  /// Opens a session that only this card will see.
  package let open: () throws -> any ScriptHost
  /// Called once the ledger knows the card.
  package var onBound: () -> Void = {}
  /// Called after its session, if no row was left for it.
  package var onSpare: () -> Void = {}

  package init(reader: String, open: @escaping () throws -> any ScriptHost) {
    self.reader = reader
    self.open = open
  }
}
