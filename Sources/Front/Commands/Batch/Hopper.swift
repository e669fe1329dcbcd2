import Batch
import Glibc
import Support
import VirtualElement

/// Stands in for a card feeder: it presents its unfinished virtual cards, and then makes blank ones.
///
/// A card has a mark from before it is made until the ledger knows it, so a crash in between wastes none.
/// Stations may share a hopper; a card that one of them has in hand is passed over.
final class Hopper: Feeder {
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
    _ = try station.home.virtualCard(label + "-00000")
    marks = "\(station.home.path)/hoppers/\(label)"
    func number(of card: some StringProtocol) -> Int? {
      card.hasPrefix(label + "-") && card.count <= label.count + 10
        ? Int(card.dropFirst(label.count + 1)) : nil
    }
    waiting = unfinished.compactMap(ReaderChoice.virtualCard(in:)).filter { number(of: $0) != nil }
    blanks = Files.names(in: marks).filter { number(of: $0) != nil }
    lastNumber = station.home.virtualCards.compactMap(number).max() ?? 0
  }

  var name: String { "hopper:\(label)" }

  func next(demand: () throws -> Demand) throws -> FedCard? {
    while case let wanted = try demand(), wanted != .nothing {
      if !waiting.isEmpty {
        let card = waiting.removeFirst()
        if Files.exists(try station.home.virtualCard(card)), let fed = try feed(card) { return fed }
        continue
      }
      guard wanted == .any else { break }
      let card = try blanks.popLast() ?? markNewCard()
      // Without its mark, it has gone to another station.
      if isMarked(card), let fed = try feed(card), isMarked(card) { return fed }
    }
    return nil
  }

  private func isMarked(_ card: String) -> Bool { Files.exists("\(marks)/\(card)") }

  private func markNewCard() throws -> String {
    try Files.makeFolder(marks)
    while true {
      lastNumber += 1
      let card =
        "\(label)-\(String(repeating: "0", count: max(0, 5 - String(lastNumber).count)))\(lastNumber)"
      let path = try station.home.virtualCard(card)
      if Files.exists(path) { continue }
      if mknod("\(marks)/\(card)", S_IFREG | 0o600, 0) == 0 {
        if !Files.exists(path) { return card }
        unlink("\(marks)/\(card)")
      } else if errno != EEXIST {
        throw SeshellError(
          .storageFailure, "Cannot write in \(marks): \(Files.lastError). Check the free space.")
      }
    }
  }

  private func feed(_ card: String) throws -> FedCard? {
    var fed: FedCard
    do { fed = try station.card(in: .virtual(card), openingNow: true) } catch ErrorCode.resourceUnavailable {
      return nil
    }
    let mark = "\(marks)/\(card)"
    let path = try station.home.virtualCard(card)
    fed.onBound = { unlink(mark) }
    fed.onSpare = { if unlink(mark) == 0 { try? VirtualCard.delete(path: path, name: card) } }
    return fed
  }
}
