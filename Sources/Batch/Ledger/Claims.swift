import Credentials
import Database
import FoundationEssentials
import Support

/// One station's hold on a batch in the ledger: it binds rows to cards and records what came of them.
package struct Claims: Sendable {
  package let ledger: Ledger
  package let batch: String
  let revision: String
  let station: String
  let concealment: Concealment

  var hasFreeRow: Bool { get throws { try ledger.reading(freeRow) != nil } }

  /// Binds the first free row to the card, or returns `nil` if there is none.
  func bind(card: String, reader: String, baseline: CardContents?, at time: Date) throws -> LedgerEntry? {
    try ledger.writing { store in
      guard let number = try freeRow(in: store) else { return nil }
      guard try store.entries(where: "card = ?1 AND batch = ?2", .text(card), .text(batch)).isEmpty else {
        throw CardIdentification.twin(card, of: "one that another station has just taken")
      }
      var entry = LedgerEntry(
        batch: batch, card: card, number: number, station: station, reader: reader, time: time)
      entry.details.cells = try concealment.cells(of: number)
      entry.details.applicationsBefore = baseline?.applications.map(\.description)
      entry.details.loadFilesBefore = baseline?.loadFiles.map(\.description)
      try store.run("INSERT INTO seshell_cards VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)", entry.parameters)
      return entry
    }
  }

  /// Starts another attempt at an unfinished row, with the row as it is now.
  func takeUp(_ old: LedgerEntry, reader: String, at time: Date) throws -> LedgerEntry {
    try ledger.writing { store in
      _ = try freeRow(in: store)
      guard var entry = try store.current(old), entry.isUnfinished else { throw lost(old) }
      (entry.state, entry.attempt, entry.station, entry.reader, entry.time) = (
        .started, old.attempt + 1, station, reader, time
      )
      (entry.details.applications, entry.details.exports, entry.details.message) = ([], [:], "")
      entry.details.cells = try concealment.cells(of: entry.number)
      try store.update(entry)
      return entry
    }
  }

  /// Stores the attempt's progress or end, unless the row has been released or taken up elsewhere meanwhile.
  func record(_ entry: LedgerEntry) throws {
    try ledger.writing { store in
      guard try store.current(entry)?.state == .started else { throw lost(entry) }
      try store.update(entry)
      if entry.state == .issued { try store.countIssued(1, in: batch) }
    }
  }

  /// Puts a message in the report of a row that is issued.
  func remark(_ message: String, on entry: LedgerEntry) throws {
    try ledger.writing { store in
      guard var current = try store.current(entry), current.state == .issued else { return }
      current.details.message = message
      try store.update(current)
    }
  }

  /// Notes the check values of this station's keys, and returns the labels for which another station had others.
  package func disagreements(about keys: [(label: String, checkValues: String)]) throws -> [String] {
    try ledger.writing { store in
      // Keys are binding only once a card has them.
      if try store.run("SELECT 1 FROM seshell_cards WHERE batch = ?1 LIMIT 1", .text(batch)).isEmpty {
        try store.run("DELETE FROM seshell_keys WHERE batch = ?1", .text(batch))
      }
      return try keys.filter { label, values in
        try store.run(
          "INSERT INTO seshell_keys VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING", .text(batch), .text(label),
          .text(values))
        let sql = "SELECT check_values FROM seshell_keys WHERE batch = ?1 AND label = ?2"
        return try store.run(sql, .text(batch), .text(label)).first?.text(0) != values
      }.map(\.label)
    }
  }

  /// A row that was released, or else the first that has never had a card.
  private func freeRow(in store: any SQLStore) throws -> Int? {
    // Without the `+ 0`, SQLite walks through every issued row in order, for each card.
    let sql = """
      SELECT revision, total, coalesce(
        (SELECT min(number + 0) FROM seshell_cards AS old
         WHERE batch = ?1 AND state <> 'issued' AND state = 'revoked' AND NOT EXISTS (
           SELECT 1 FROM seshell_cards WHERE batch = ?1 AND number = old.number AND state <> 'revoked')),
        (SELECT max(number) + 1 FROM seshell_cards WHERE batch = ?1), 1)
      FROM seshell_batches WHERE name = ?1
      """
    guard let row = try store.run(sql, .text(batch)).first, try row.text(0) == revision else {
      throw SeshellError(
        .batchChanged,
        "The batch \(batch) has been resumed elsewhere with other rows or another script. Get those, and run the command again."
      )
    }
    return try row.integer(2) <= row.integer(1) ? row.integer(2) : nil
  }

  private func lost(_ entry: LedgerEntry) -> SeshellError {
    SeshellError(
      .conditionsNotSatisfied,
      "Row \(entry.number) was released, or taken up at another station, while this card was in hand. Destroy this card."
    )
  }
}
