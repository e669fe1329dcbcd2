import Batch
import Platform
import Support
import VirtualElement

/// Stands in for a card feeder: it presents its unfinished virtual cards, and then makes blank ones.
///
/// A card has a mark from before it is made until the ledger knows it, so a crash in between wastes none.
/// Stations may share a hopper; a card that one of them has in hand is passed over.
final class Hopper: Feeder {
  /// A card is named by its hopper and its number, as in `demo-00042`.
  private static let digits = 5...9

  private let label: String
  private let station: Station
  private let marks: String
  private var waiting: [String]
  private var blanks: [String]
  private var lastNumber: Int

  /// `unfinished` are the readers of the batch's unfinished rows.
  init(_ label: String, unfinished: [String], at station: Station) throws {
    self.label = label
    self.station = station
    // A label that gives no valid name is refused before anything is made.
    _ = try station.home.virtualCard(Self.card(0, in: label))
    marks = station.home.marks(ofHopper: label)
    func isOwn(_ card: String) -> Bool { Self.number(of: card, in: label) != nil }
    waiting = unfinished.compactMap(ReaderChoice.virtualCard(in:)).filter(isOwn)
    blanks = Files.names(in: marks).filter(isOwn)
    lastNumber = station.home.virtualCards.compactMap { card in Self.number(of: card, in: label) }.max() ?? 0
  }

  private static func card(_ number: Int, in label: String) -> String {
    let zeros = String(repeating: "0", count: max(0, digits.lowerBound - String(number).count))
    return "\(label)-\(zeros)\(number)"
  }

  private static func number(of card: String, in label: String) -> Int? {
    guard card.hasPrefix(label + "-") else { return nil }
    let rest = card.dropFirst(label.count + 1)
    return rest.count <= digits.upperBound ? Int(rest) : nil
  }

  var name: String { "hopper:\(label)" }

  func next(demand: () throws -> Demand) throws -> FedCard? {
    while true {
      let wanted = try demand()
      if wanted == .nothing { return nil }
      if !waiting.isEmpty {
        let card = waiting.removeFirst()
        if Files.exists(try station.home.virtualCard(card)), let fed = try feed(card) { return fed }
        continue
      }
      guard wanted == .any else { return nil }
      let card = try blanks.popLast() ?? markNewCard()
      // Without its mark, it has gone to another station.
      if isMarked(card), let fed = try feed(card), isMarked(card) { return fed }
    }
  }

  private func mark(of card: String) -> String { "\(marks)/\(card)" }

  private func isMarked(_ card: String) -> Bool { Files.exists(mark(of: card)) }

  private func markNewCard() throws -> String {
    try Files.makeFolder(marks)
    while true {
      lastNumber += 1
      let card = Self.card(lastNumber, in: label)
      let path = try station.home.virtualCard(card)
      guard !Files.exists(path), try makeMark(for: card) else { continue }
      // Another station may have made and bound it between those two steps.
      if !Files.exists(path) { return card }
      try? FileSystem.removeFile(mark(of: card))
    }
  }

  /// False if another station has marked it.
  private func makeMark(for card: String) throws -> Bool {
    do {
      try FileSystem.createFile(mark(of: card), mode: 0o600)
      return true
    } catch .alreadyExists {
      return false
    } catch {
      throw SeshellError(.storageFailure, "Cannot write in \(marks): \(error). Check the free space.")
    }
  }

  /// `nil` if another station has it in hand.
  private func feed(_ card: String) throws -> FedCard? {
    var fed: FedCard
    do {
      fed = try station.card(in: .virtual(card), openingNow: true)
    } catch ErrorCode.resourceUnavailable {
      return nil
    }
    let mark = mark(of: card)
    let path = try station.home.virtualCard(card)
    fed.onBound = { try? FileSystem.removeFile(mark) }
    fed.onSpare = {
      // Without its mark it is no blank, and stays.
      guard (try? FileSystem.removeFile(mark)) != nil else { return }
      try? VirtualCard.delete(path: path, name: card)
    }
    return fed
  }
}
