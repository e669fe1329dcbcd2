import Platform
import Support

/// The part of PostgreSQL's client library that is used. It is loaded on first use, so that start-up does not pay
/// for it and other users need not install it.
struct Libpq: Sendable {
  typealias Handle = OpaquePointer?
  typealias Text = UnsafePointer<CChar>?
  typealias Texts = UnsafePointer<Text>?

  static let shared = Result { () throws(SeshellError) in try Libpq() }

  let connect: @convention(c) (Texts, Texts, Int32) -> Handle
  let status: @convention(c) (Handle) -> Int32
  let errorMessage: @convention(c) (Handle) -> Text
  let socket: @convention(c) (Handle) -> Int32
  let finish: @convention(c) (Handle) -> Void
  let execute: @convention(c) (Handle, Text) -> Handle
  let executeWithParameters:
    @convention(c) (
      Handle, Text, Int32, UnsafeRawPointer?, Texts, UnsafeRawPointer?, UnsafeRawPointer?, Int32
    ) -> Handle
  let resultStatus: @convention(c) (Handle) -> Int32
  let rowCount: @convention(c) (Handle) -> Int32
  let columnCount: @convention(c) (Handle) -> Int32
  let columnType: @convention(c) (Handle, Int32) -> UInt32
  let isNull: @convention(c) (Handle, Int32, Int32) -> Int32
  let value: @convention(c) (Handle, Int32, Int32) -> Text
  let clear: @convention(c) (Handle) -> Void

  private init() throws(SeshellError) {
    let library = try SharedLibrary("libpq.so.5", package: "libpq5")
    connect = try library.function("PQconnectdbParams")
    status = try library.function("PQstatus")
    errorMessage = try library.function("PQerrorMessage")
    socket = try library.function("PQsocket")
    finish = try library.function("PQfinish")
    execute = try library.function("PQexec")
    executeWithParameters = try library.function("PQexecParams")
    resultStatus = try library.function("PQresultStatus")
    rowCount = try library.function("PQntuples")
    columnCount = try library.function("PQnfields")
    columnType = try library.function("PQftype")
    isNull = try library.function("PQgetisnull")
    value = try library.function("PQgetvalue")
    clear = try library.function("PQclear")
  }

  /// Lends `texts` as an array of C strings that ends with a null pointer.
  static func withTexts<Result>(_ texts: [String?], _ body: (Texts) -> Result) -> Result {
    let copies = texts.map { text in text.flatMap(CString.copy) }
    defer { copies.forEach(CString.release) }
    return body(copies.map { UnsafePointer($0) } + [nil])
  }
}
