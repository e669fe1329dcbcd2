import Support

/// A database that takes the SQL which SQLite and PostgreSQL share. One thread at a time may use it.
package protocol SQLStore: AnyObject {
  /// Runs one statement with the parameters `?1`, `?2` and so on, and returns its rows.
  @discardableResult
  func run(_ sql: String, _ parameters: [SQLValue]) throws -> [Row]
  /// Runs `body` while no other transaction runs. Everything in it is stored, or nothing is.
  func transaction<Result>(_ body: () throws -> Result) throws -> Result
}

/// A store that several programs work in at once, perhaps over a network.
///
/// When the answer to a commit is lost, `transaction` runs its body again. So a body must recognise its own work,
/// and not do it twice.
package protocol SharedStore: SQLStore {
  /// Makes `isPresent(number)` true for every user of the store, until this object or its process ends.
  /// The number has at most 31 bits.
  func announce(presence number: Int) throws
  func isPresent(_ number: Int) throws -> Bool
  /// The SQL for a column of JSON text, in a form that `->` and `->>` can follow.
  func jsonExpression(for column: String) -> String
}

extension SQLStore {
  @discardableResult
  package func run(_ sql: String, _ parameters: SQLValue...) throws -> [Row] { try run(sql, parameters) }

  /// Runs `body` between `begin` and a commit, or a rollback if it throws.
  func committing<Result>(after begin: () throws -> Void, _ body: () throws -> Result) throws -> Result {
    try begin()
    do {
      let result = try body()
      try run("COMMIT")
      return result
    } catch {
      // After some failures the database has rolled back already; the first error is the one to report.
      _ = try? run("ROLLBACK")
      throw error
    }
  }
}

extension ErrorCode {
  /// The file or the tables have not been made yet.
  package static let storeNotFound = ErrorCode("storeNotFound", .usage)
}
