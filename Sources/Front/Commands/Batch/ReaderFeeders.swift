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
    let isFirst = slot == nil
    let slot = try slot ?? CardSlot(reader: name)
    self.slot = slot
    while case let wanted = try demand(), wanted >= (isFirst ? .unfinishedAtHand : .unfinished) {
      let insertion = try slot.look()
      defer { fed = insertion }
      // A card that came while the line was stopping is not taken.
      if insertion != nil, insertion != fed, try demand() != .nothing {
        return try station.card(in: .physical(name))
      }
      if wanted == .unfinishedAtHand { break }
      if insertion == nil { station.notice("\(name) waits for a card.") }
    }
    return nil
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
    return try isFed || demand() == .nothing ? nil : station.card(in: choice)
  }
}

/// What `--reader` names in a batch.
enum FeederChoice: Equatable {
  case hopper(String)
  case reader(ReaderChoice)

  /// With no `names`, the only reader, or the only one with a card: any other might hold somebody's own token.
  static func all(named names: [String], takingAll: Bool) throws -> [FeederChoice] {
    var choices = try names.map { text -> FeederChoice in
      if let label = ReaderChoice.hopper(in: text) { return .hopper(label) }
      return .reader(try ReaderChoice(text))
    }
    if takingAll || names.isEmpty {
      let present = try Reader.all().filter { !$0.isMute }
      let chosen =
        (takingAll && !present.isEmpty) || present.count == 1
        ? present : [try Reader.choose(nil, among: present)]
      choices += chosen.map { .reader(.physical($0.name)) }.filter { !choices.contains($0) }
    }
    guard choices.allSatisfy({ choice in choices.count { $0 == choice } == 1 }) else {
      throw SeshellError(.invalidInput, "--reader names one reader twice. See `readers`.")
    }
    return choices
  }

  var isPhysical: Bool { if case .reader(.physical) = self { true } else { false } }

  func feeder(at station: Station, unfinished: [String]) throws -> any Feeder {
    switch self {
    case .hopper(let label): try Hopper(label, unfinished: unfinished, at: station)
    case .reader(.physical(let name)): ReaderFeeder(name, at: station)
    case .reader(let other): LoneCard(other, at: station)
    }
  }
}
