import Database
import Support
import Trace

extension Registry {
  package static let credentialColumns: String =
    "identifier, card, configuration, name, instances, load_files, unfinished, domain"
  private static let recordedTables = [
    "credentials": credentialColumns, "card_keys": "card, domain, name, version, pending, replaces",
    "failures": "card, count", "imports": "card, load_file, packages",
  ]

  /// Puts what is known of one card on a recording, or takes it from a replay, whose registry starts empty.
  /// These are names, AIDs and key labels, which decide what the host sends.
  func share(card: String, through recording: any Recording) throws {
    for (table, list) in Self.recordedTables.sorted(by: { $0.key < $1.key }) {
      let columns = list.split(separator: ",").map(\.trimmed)
      let recorded = try recording.value("registry-\(table)", isSecret: false) {
        let sql = """
          SELECT json_group_array(json_array(\(list))) FROM (SELECT * FROM \(table) WHERE card = ? ORDER BY rowid)
          """
        let json = try rows(sql, .text(card)).first?.text(0) ?? "[]"
        return Bytes(json.utf8).hex
      }
      guard recording.isReplaying, !recorded.isEmpty else { continue }
      let values = columns.indices.map { "json_extract(value, '$[\($0)]')" }.joined(separator: ", ")
      let database = try file()
      do {
        try database.run(
          "INSERT OR REPLACE INTO \(table) (\(list)) SELECT \(values) FROM json_each(?)",
          .text(String(decoding: Bytes(hex: recorded), as: UTF8.self)))
      } catch {
        throw SeshellError(
          .invalidFile, "The recording's registry-\(table) line is damaged. Record it again.")
      }
    }
  }
}
