import Database
import Support
import TestSupport
import Testing

@Suite struct DatabaseTests {
  private let folder: TemporaryFolder
  private var path: String { folder.path + "/new/file.db" }

  init() throws { folder = try TemporaryFolder() }

  private func open(version: Int, identifier: Int32 = 7) throws -> Database {
    let migrations = ["CREATE TABLE t (a TEXT)", "ALTER TABLE t ADD b BLOB DEFAULT x'01'"].prefix(version)
    return try Database(
      path: path,
      format: .init(name: "sample", identifier: identifier, durability: .full, migrations: Array(migrations)))
  }

  @Test func anOlderFileIsUpgradedWithItsRows() throws {
    try open(version: 1).run("INSERT INTO t VALUES (?)", .text("'); DROP TABLE t; --"))
    let row = try #require(open(version: 2).run("SELECT a, b FROM t").first)
    #expect(try row.text(0) == "'); DROP TABLE t; --")
    #expect(try row.blob(1) == [1])
    #expect(errorCode { try row.integer(0) } == .invalidFile)
  }

  @Test func aNewerOrForeignFileIsRefusedUntouched() throws {
    _ = try open(version: 2)
    let before = try Files.read(path, limit: 1 << 20)
    #expect(failure { try open(version: 1) }?.message.contains("Upgrade seshell") == true)
    #expect(errorCode { try open(version: 2, identifier: 8) } == .invalidFile)
    #expect(try Files.read(path, limit: 1 << 20) == before)
  }

  @Test func aFailedTransactionStoresNothing() throws {
    let database = try open(version: 1)
    let code = errorCode {
      try database.transaction {
        try database.run("INSERT INTO t VALUES ('x')")
        throw SeshellError(.invalidInput, "Stop.")
      }
    }
    #expect(code == .invalidInput)
    #expect(try database.run("SELECT a FROM t").isEmpty)
  }
}
