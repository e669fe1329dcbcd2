import CSQLite
import Support

extension Database {
  /// Copies a store of any kind or version, as it is at one moment, while others use it. What is in its log is in
  /// the copy, which is one file. The store itself is not upgraded.
  ///
  /// - Returns: False if there is nothing to copy, since the store has gone or its first write has not finished.
  package static func copy(_ path: String, to copyPath: String) throws(SeshellError) -> Bool {
    guard !Files.exists(path + newMark), let size = size(of: path) else { return false }
    let damaged = SeshellError(
      .invalidFile, "\(path) is damaged or cut short. Move it aside, and take it from an earlier backup.")
    guard size >= smallestPage else { throw damaged }
    try Files.makeFile(copyPath)
    let result = copyPages(from: path, to: copyPath)
    switch result & 0xFF {
    case SQLITE_OK: return true
    case SQLITE_CANTOPEN where !Files.exists(path): return false
    case SQLITE_NOTADB, SQLITE_CORRUPT: throw damaged
    default:
      throw SeshellError(
        .storageFailure,
        "Cannot copy \(path) to \(copyPath): \(String(cString: sqlite3_errstr(result))). "
          + "Check permissions and free space, or wait for the program that uses it.")
    }
  }

  private static func copyPages(from path: String, to copyPath: String) -> Int32 {
    var source: OpaquePointer?
    var copy: OpaquePointer?
    defer {
      sqlite3_close(source)
      sqlite3_close(copy)
    }
    // Writing is needed to take up the log of a program that was killed.
    let flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX
    guard sqlite3_open_v2(path, &source, flags, nil) == SQLITE_OK else { return sqlite3_errcode(source) }
    guard sqlite3_open_v2(copyPath, &copy, flags, nil) == SQLITE_OK else { return sqlite3_errcode(copy) }
    sqlite3_busy_timeout(source, busyMilliseconds)
    // The copy is only passing through, so it need not wait for the disk.
    sqlite3_exec(copy, "PRAGMA synchronous = OFF", nil, nil, nil)
    guard let backup = sqlite3_backup_init(copy, "main", source, "main") else { return sqlite3_errcode(copy) }
    // All pages in one step, and so in one read transaction.
    let result = sqlite3_backup_step(backup, -1)
    sqlite3_backup_finish(backup)
    return result == SQLITE_DONE ? checkPages(of: copy) : result
  }

  /// Pages are copied unread, and damage must not be found only when the copy is needed.
  private static func checkPages(of database: OpaquePointer?) -> Int32 {
    var statement: OpaquePointer?
    defer { sqlite3_finalize(statement) }
    let prepared = sqlite3_prepare_v2(database, "PRAGMA quick_check(1)", -1, &statement, nil)
    guard prepared == SQLITE_OK else { return prepared }
    let stepped = sqlite3_step(statement)
    guard stepped == SQLITE_ROW, let verdict = sqlite3_column_text(statement, 0) else { return stepped }
    return String(cString: verdict) == "ok" ? SQLITE_OK : SQLITE_CORRUPT
  }
}
