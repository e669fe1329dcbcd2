import Batch
import PCSC
import Support

/// A PC/SC reader, whose cards a person or a machine puts in and takes out.
final class ReaderFeeder: Feeder {
  let name: String
  private let station: Station
  private var slot: CardSlot?
  /// The insertion that was fed last.
  private var fed: UInt?

  init(_ name: String, at station: Station) {
    self.name = name
    self.station = station
  }

  func next(demand: () throws -> Demand) throws -> FedCard? {
    // The card that is in the reader at the start needs no waiting for.
    let leastDemand: Demand = slot == nil ? .unfinishedAtHand : .unfinished
    let slot = try slot ?? CardSlot(reader: name)
    self.slot = slot
    while true {
      let wanted = try demand()
      guard wanted >= leastDemand else { return nil }
      let insertion = try slot.look()
      let isNewCard = insertion != nil && insertion != fed
      fed = insertion
      // A card that came while the line was stopping is not taken.
      if isNewCard, try demand() != .nothing { return try station.card(in: .physical(name)) }
      if wanted == .unfinishedAtHand { return nil }
      if insertion == nil { station.notice("\(name) waits for a card.") }
    }
  }
}

/// One virtual card, named as a reader.
final class LoneCard: Feeder {
  private let choice: ReaderChoice
  private let station: Station
  private var isFed = false

  init(_ choice: ReaderChoice, at station: Station) {
    self.choice = choice
    self.station = station
  }

  var name: String { choice.name }

  func next(demand: () throws -> Demand) throws -> FedCard? {
    defer { isFed = true }
    guard !isFed, try demand() != .nothing else { return nil }
    return try station.card(in: choice)
  }
}
