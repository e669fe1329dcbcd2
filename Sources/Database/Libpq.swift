import Glibc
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
    let missing = SeshellError(
      .storageFailure, "PostgreSQL's client library is missing. Install it: `sudo apt install libpq5`.")
    guard let library = dlopen("libpq.so.5", RTLD_NOW | RTLD_LOCAL) else { throw missing }
    func load<Function>(_ name: String) throws(SeshellError) -> Function {
      guard let address = dlsym(library, name) else { throw missing }
      return unsafeBitCast(address, to: Function.self)
    }
    connect = try load("PQconnectdbParams")
    status = try load("PQstatus")
    errorMessage = try load("PQerrorMessage")
    finish = try load("PQfinish")
    execute = try load("PQexec")
    executeWithParameters = try load("PQexecParams")
    resultStatus = try load("PQresultStatus")
    rowCount = try load("PQntuples")
    columnCount = try load("PQnfields")
    columnType = try load("PQftype")
    isNull = try load("PQgetisnull")
    value = try load("PQgetvalue")
    clear = try load("PQclear")
  }

  /// Lends `texts` as an array of C strings that ends with a null pointer.
  static func withTexts<Result>(_ texts: [String?], _ body: (Texts) -> Result) -> Result {
    let copies = texts.map { $0.flatMap { strdup($0) } }
    defer { for copy in copies { free(copy) } }
    return body(copies.map { UnsafePointer($0) } + [nil])
  }
}
