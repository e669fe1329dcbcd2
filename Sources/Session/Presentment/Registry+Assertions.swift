import CardManagement
import Database
import Support

/// An intent assertion that some session of this home took. Times are milliseconds since 1970.
struct AssertionRecord {
  let number: Int
  let start: Int
  /// When it was released, or else when it runs out.
  let end: Int
  let isReleased: Bool
}

extension Registry {
  func assertions() throws -> [AssertionRecord] {
    // Far enough below the largest integer that adding a limit to a time cannot overflow.
    let plausible = 0..<(1 << 60)
    return try rows("SELECT number, start, end, released FROM assertions ORDER BY start").map { row in
      let number = try row.integer(0)
      let start = try row.integer(1)
      let end = try row.integer(2)
      guard [number, start, end].allSatisfy(plausible.contains) else { throw row.damaged }
      return AssertionRecord(number: number, start: start, end: end, isReleased: try row.integer(3) != 0)
    }
  }

  /// Returns its number, which is above 0 and never used again.
  func addAssertion(start: Int, end: Int) throws -> Int {
    try file().run(
      "INSERT INTO assertions (start, end, released) VALUES (?, ?, 0)", .integer(start), .integer(end))
    return try file().run("SELECT last_insert_rowid()").first?.integer(0) ?? 0
  }

  /// An end can only move back, as it must for one that a clock running ahead released.
  func releaseAssertion(_ number: Int, at time: Int) throws {
    try existing()?.run(
      "UPDATE assertions SET end = min(end, max(start, ?)), released = 1 WHERE number = ?",
      .integer(time), .integer(number))
  }

  func removeAssertion(_ number: Int) throws {
    try existing()?.run("DELETE FROM assertions WHERE number = ?", .integer(number))
  }
}
