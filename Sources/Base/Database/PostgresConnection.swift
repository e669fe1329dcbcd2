import Platform
import Support

/// One connection to a PostgreSQL server.
///
/// libpq goes on waiting after a signal, so its calls run on a queue of their own, and the caller can give up.
final class PostgresConnection {
  enum Failure: Error {
    /// The server turned the statement down, and the connection is still good.
    case refused(String)
    /// The connection is of no more use. What was sent may or may not have been carried out.
    case lost(String)
  }

  /// libpq's handle, which is touched only inside `calls`, or while none is under way.
  private final class State: @unchecked Sendable {
    var handle: Libpq.Handle = nil
  }

  private typealias Outcome = Result<[[SQLValue]], Failure>

  private static let connectionOK: Int32 = 0
  /// `PGRES_COMMAND_OK` and `PGRES_TUPLES_OK`.
  private static let goodResults: ClosedRange<Int32> = 1...2
  /// The object identifiers of `bigint`, `smallint` and `integer`.
  private static let integerTypes: Set<UInt32> = [20, 21, 23]

  private let library: Libpq
  private let state = State()
  private let calls = BlockingCalls(label: "seshell.postgres")
  /// Another descriptor of libpq's socket. libpq may close its own at any time.
  private var socket: FileDescriptor?
  private var isAbandoned = false

  /// `keepsWaiting` is asked a few times a second, here and in `execute`.
  init(library: Libpq, settings: [(name: String, value: String)], keepsWaiting: () -> Bool) throws(Failure) {
    self.library = library
    _ = try perform(while: keepsWaiting) { [state] in
      state.handle = Libpq.withTexts(settings.map(\.name)) { names in
        Libpq.withTexts(settings.map(\.value)) { values in library.connect(names, values, 1) }
      }
      guard library.status(state.handle) == Self.connectionOK else {
        return .failure(Self.failure(of: state.handle, in: library))
      }
      return .success([])
    }
    socket = try? FileDescriptor(rawValue: library.socket(state.handle)).duplicate()
  }

  deinit {
    let finish: @Sendable () -> Void = { [library, state] in library.finish(state.handle) }
    if isAbandoned { calls.enqueue(finish) } else { finish() }
    socket?.close()
  }

  /// Runs one statement with `parameters`, or several with none, and returns the last one's rows.
  func execute(_ sql: String, _ parameters: [String?], keepsWaiting: () -> Bool) throws(Failure)
    -> [[SQLValue]]
  {
    try perform(while: keepsWaiting) { [library, state] in
      let result = Libpq.withTexts(parameters) { texts in
        if parameters.isEmpty { return library.execute(state.handle, sql) }
        return library.executeWithParameters(
          state.handle, sql, Int32(parameters.count), nil, texts, nil, nil, 0)
      }
      defer { library.clear(result) }
      guard Self.goodResults.contains(library.resultStatus(result)) else {
        return .failure(Self.failure(of: state.handle, in: library))
      }
      return .success(Self.rows(of: result, in: library))
    }
  }

  private func perform(while keepsWaiting: () -> Bool, _ call: @escaping @Sendable () -> Outcome)
    throws(Failure) -> [[SQLValue]]
  {
    guard let outcome = calls.perform(while: keepsWaiting, call) else {
      isAbandoned = true
      // This ends libpq's wait too, and lets a server that can still be reached roll back.
      socket?.shutDown()
      throw .lost("the server does not answer")
    }
    return try outcome.get()
  }

  private static func failure(of handle: Libpq.Handle, in library: Libpq) -> Failure {
    let message = library.errorMessage(handle).map { String(cString: $0) } ?? ""
    let cause = message.prefix { $0 != "\n" }.trimmed
    return library.status(handle) == connectionOK ? .refused(cause) : .lost(cause)
  }

  private static func rows(of result: Libpq.Handle, in library: Libpq) -> [[SQLValue]] {
    (0..<library.rowCount(result)).map { row in
      (0..<library.columnCount(result)).map { column -> SQLValue in
        guard library.isNull(result, row, column) == 0, let start = library.value(result, row, column) else {
          return .null
        }
        let text = String(cString: start)
        if integerTypes.contains(library.columnType(result, column)), let number = Int(text) {
          return .integer(number)
        }
        return .text(text)
      }
    }
  }
}
