import Credentials
import Scripting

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
  /// As `--reader` takes it.
  package let reader: String
  /// Opens a session that only this card will see.
  package let open: () throws -> any Bench
  /// Called once the ledger knows the card.
  package var onBound: () -> Void = {}
  /// Called after its session, if no row was left for it.
  package var onSpare: () -> Void = {}

  package init(reader: String, open: @escaping () throws -> any Bench) {
    self.reader = reader
    self.open = open
  }
}

/// The session on one card, and the commands that work on it.
package protocol Bench: AnyObject {
  var commands: StatementTable { get }
  var functions: FunctionTable { get }
  func withSession<Result>(_ body: (SessionCore) throws -> Result) throws -> Result
  /// From now on, the card is known by `identity`.
  func assume(identity: String)
  /// Runs `body` with the operator's consent to whatever it asks.
  func consenting<Result>(_ body: () throws -> Result) rethrows -> Result
  /// From now on, each line of `--trace` passes through `filter`.
  func filterTrace(with filter: @escaping @Sendable (String) -> String)
  func close() throws
}
