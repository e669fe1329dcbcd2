import Support

/// A format's tables in a PostgreSQL database, which several machines can share.
package final class Postgres: SQLStore {
  /// A station that hangs or loses its network inside a transaction must not hold the others up for long.
  private static let sessionSettings = """
    SET client_min_messages = error; SET idle_in_transaction_session_timeout = '30s'; SET lock_timeout = '90s';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
    """
  /// The URL comes last, so that what it says wins.
  private static let connectionDefaults = [
    ("application_name", "seshell"), ("client_encoding", "UTF8"), ("connect_timeout", "10"),
    ("keepalives_idle", "15"), ("keepalives_interval", "5"), ("tcp_user_timeout", "60000"),
  ]
  /// The object identifiers of `bigint`, `smallint` and `integer`.
  private static let integerTypes: Set<UInt32> = [20, 21, 23]

  private let url: String
  private let format: Database.Format
  private let library: Libpq
  private let connection: Libpq.Handle

  package static func isURL(_ text: String) -> Bool {
    text.hasPrefix("postgresql://") || text.hasPrefix("postgres://")
  }

  /// The URL without its user's password and its parameters, which may hold one.
  package static func description(of url: String) -> String {
    let scheme = String(url.prefix { $0 != "/" }) + "//"
    let rest = url.dropFirst(scheme.count)
    let place = rest.lastIndex(of: "@").map { rest[$0...].dropFirst() } ?? rest
    return scheme + String(place.prefix { $0 != "?" })
  }

  package static func holdsPassword(_ url: String) -> Bool { !passwords(in: url).isEmpty }

  /// Connects, and creates or upgrades the tables. Those of a newer version are refused and left untouched.
  package init(url: String, format: Database.Format, creating: Bool) throws {
    (self.url, self.format) = (url, format)
    let library = try Libpq.shared.get()
    self.library = library
    let settings = Self.connectionDefaults + [("dbname", url)]
    connection = Libpq.withTexts(settings.map(\.0)) { names in
      Libpq.withTexts(settings.map(\.1)) { library.connect(names, $0, 1) }
    }
    guard library.status(connection) == 0 else { throw failure }
    try script(Self.sessionSettings)
    try transaction { try migrate(creating: creating) }
  }

  deinit { library.finish(connection) }

  @discardableResult
  package func run(_ sql: String, _ parameters: [SQLValue]) throws -> [Row] {
    let texts: [String?] = parameters.map {
      switch $0 {
      case .null: nil
      case .integer(let number): String(number)
      case .text(let text): text
      case .blob(let bytes): "\\x" + bytes.hex
      }
    }
    let translated = String(
      decoding: sql.utf8.map { $0 == UInt8(ascii: "?") ? UInt8(ascii: "$") : $0 }, as: UTF8.self)
    return try rows(
      of: Libpq.withTexts(texts) {
        library.executeWithParameters(connection, translated, Int32(texts.count), nil, $0, nil, nil, 0)
      })
  }

  package func transaction<Result>(_ body: () throws -> Result) throws -> Result {
    // Under a stricter level, the transaction would see the tables as they were before it got the lock.
    let begin = "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(\(format.identifier))"
    return try committing(after: { try script(begin) }, body)
  }

  private func migrate(creating: Bool) throws {
    let table = "seshell_\(format.name)_format"
    // CREATE TABLE IF NOT EXISTS would need a right that a station's own account may lack.
    if try run("SELECT 1 WHERE to_regclass(?1) IS NOT NULL", .text(table)).isEmpty {
      guard creating else { throw format.missing(at: Self.description(of: url)) }
      try script("CREATE TABLE \(table) (version INTEGER NOT NULL); INSERT INTO \(table) VALUES (0)")
    }
    let version = try run("SELECT version FROM \(table)").first?.integer(0) ?? 0
    try format.require(readable: version, in: Self.description(of: url))
    for migration in format.migrations.dropFirst(max(version, 0)) {
      try script("\(migration); UPDATE \(table) SET version = version + 1")
    }
  }

  private func script(_ sql: String) throws { _ = try rows(of: library.execute(connection, sql)) }

  private func rows(of result: Libpq.Handle) throws -> [Row] {
    defer { library.clear(result) }
    // PGRES_COMMAND_OK and PGRES_TUPLES_OK.
    guard (1...2).contains(library.resultStatus(result)) else { throw failure }
    let source = "The \(format.name) \(Self.description(of: url))"
    return (0..<library.rowCount(result)).map { row in
      let values = (0..<library.columnCount(result)).map { column -> SQLValue in
        guard library.isNull(result, row, column) == 0, let start = library.value(result, row, column) else {
          return .null
        }
        let text = String(cString: start)
        let number = Self.integerTypes.contains(library.columnType(result, column)) ? Int(text) : nil
        return number.map(SQLValue.integer) ?? .text(text)
      }
      return Row(values: values, source: source)
    }
  }

  private var failure: SeshellError {
    var cause = String(
      (library.errorMessage(connection).map { String(cString: $0) } ?? "").prefix { $0 != "\n" })
    // libpq quotes a URL that it cannot read, or a part of it.
    let parts = Self.passwords(in: url).flatMap { $0.split { !$0.isLetter && !$0.isNumber } }
    if parts.contains(where: { $0.count > 2 && cause.contains($0) }), !cause.contains("FATAL") {
      cause = "the URL is malformed; signs in a password are written with %, as in %40 for @"
    }
    return SeshellError(
      .storageFailure,
      "Cannot use the \(format.name) \(Self.description(of: url)): \(cause.trimmed). Check the server and the URL."
    )
  }

  private static func passwords(in url: String) -> [Substring] {
    let account = url.lastIndex(of: "@").map { url[..<$0].drop { $0 != "/" } } ?? ""
    let parameters = url.split { $0 == "?" || $0 == "&" }.dropFirst().filter { $0.contains("password=") }
    return ([account.drop { $0 != ":" }] + parameters.map { $0.drop { $0 != "=" } }).map { $0.dropFirst() }
      .filter { !$0.isEmpty }
  }
}
