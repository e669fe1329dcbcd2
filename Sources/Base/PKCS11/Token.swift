import CPKCS11
import Cryptography
import Support
import Synchronization

/// A session with a PKCS#11 token. Threads may share it; their operations run in turn.
package final class Token: Sendable {
  package let label: String
  package var modulePath: String { module.path }
  private let module: Module
  private let session: CK_SESSION_HANDLE

  /// What the process knows of one token.
  private struct Use {
    var token: Token?
    var needsLogin = false
    var refusedPIN: Secret?
  }

  /// A login holds for the whole process, so sessions are shared by module and label.
  private static let shared = Mutex<[[String]: Use]>([:])

  /// Sets the longest wait for one answer from any token.
  package static func limitWaits(to seconds: Double) { ModuleThread.timeout.withLock { $0 = seconds } }

  /// Whether a session has been opened with the token. It does not ask the token.
  package static func isConnected(module path: String, label: String) -> Bool {
    shared.withLock { $0[[path, label]]?.token != nil }
  }

  /// Loads the module, finds the token and opens a session, unless that was done before.
  package static func connect(module path: String, label: String) throws {
    try shared.withLock { uses in
      _ = try connect(module: path, label: label, use: &uses[[path, label], default: Use()])
    }
  }

  /// Connects and logs in, unless that was done before. `pin` is called only for a login.
  package static func open(module path: String, label: String, pin: () throws -> Secret) throws -> Token {
    try shared.withLock { uses in
      var use = uses[[path, label]] ?? Use()
      defer { uses[[path, label]] = use }
      let token = try connect(module: path, label: label, use: &use)
      guard use.needsLogin else { return token }
      let given = try pin()
      // A batch would otherwise repeat a wrong PIN for every row, until the token locks itself.
      guard given.count > 0, given != use.refusedPIN, try token.logIn(given) else {
        if given.count > 0 { use.refusedPIN = given }
        throw SeshellError(
          .wrongPassphrase,
          "The PIN is not that of the token \(label). "
            + "Check it before you try again: tokens lock after a few wrong ones."
        )
      }
      use = Use(token: token)
      return token
    }
  }

  private static func connect(module path: String, label: String, use: inout Use) throws -> Token {
    if let token = use.token, try token.isAlive() { return token }
    use.token = nil
    let module = try Module.load(path)
    let slot = try module.slot(of: label)
    let token = try Token(module: module, slot: slot)
    use.token = token
    use.needsLogin = slot.flags & CKF_LOGIN_REQUIRED != 0
    return token
  }

  private init(module: Module, slot: Module.Slot) throws(SeshellError) {
    let owner = "The token \(slot.label)"
    let isWritable = slot.flags & CKF_WRITE_PROTECTED == 0
    let mode = isWritable ? CKF_SERIAL_SESSION | CKF_RW_SESSION : CKF_SERIAL_SESSION
    let (result, handle) = try module.call(owner, "open a session") { functions in
      var handle: CK_SESSION_HANDLE = 0
      let result = ReturnValue(functions.C_OpenSession?(slot.identifier, mode, nil, nil, &handle))
      return (result, handle)
    }
    try result.check(owner, "open a session")
    self.module = module
    label = slot.label
    session = handle
  }

  deinit { _ = try? call("close its session") { functions, session in functions.C_CloseSession?(session) } }

  /// Runs PKCS#11 functions with the session to itself. It throws only if the token does not answer.
  func call<Value: Sendable>(
    _ operation: String, _ body: @escaping @Sendable (CK_FUNCTION_LIST, CK_SESSION_HANDLE) -> Value
  ) throws(SeshellError) -> Value {
    try module.call("The token \(label)", operation) { [session] functions in body(functions, session) }
  }

  /// Throws unless `result` is success.
  func check(_ result: ReturnValue, _ operation: String) throws(SeshellError) {
    try result.check("The token \(label)", operation)
  }

  /// Up to 16 objects that match; callers want exactly one or none.
  func objects(_ template: Template) throws(SeshellError) -> [CK_OBJECT_HANDLE] {
    let operation = "search its objects"
    let (result, found) = try call(operation) { functions, session -> (ReturnValue, [CK_OBJECT_HANDLE]) in
      let started = template.withArray { attributes, count in
        functions.C_FindObjectsInit?(session, attributes, count)
      }
      guard started == CKR_OK else { return (ReturnValue(started), []) }
      defer { _ = functions.C_FindObjectsFinal?(session) }
      var found = [CK_OBJECT_HANDLE](repeating: 0, count: 16)
      var count: CK_ULONG = 0
      let result = ReturnValue(functions.C_FindObjects?(session, &found, 16, &count))
      return (result, Array(found.prefix(Int(clamping: count))))
    }
    try check(result, operation)
    return found
  }

  /// The one object of a class with this label. `kind` names the class in errors.
  func object(_ name: String, class type: CK_OBJECT_CLASS, kind: String) throws(SeshellError)
    -> CK_OBJECT_HANDLE
  {
    let found = try objects([CKA_CLASS: .native(type), CKA_LABEL: Bytes(name.utf8)])
    guard let object = found.first, found.count == 1 else {
      throw SeshellError(
        .wrongKey,
        "The token \(label) has \(found.isEmpty ? "no" : "more than one") \(kind) named \(name). "
          + "List its objects with its own tool, and check the name and the type.")
    }
    return object
  }

  /// `nil` if the object lacks the attribute or keeps it secret.
  func attribute(_ type: CK_ATTRIBUTE_TYPE, of object: CK_OBJECT_HANDLE) throws(SeshellError) -> Bytes? {
    let operation = "describe a key"
    let (result, value) = try call(operation) { functions, session -> (ReturnValue, Bytes) in
      var value = Bytes(repeating: 0, count: 8192)
      var length: CK_ULONG = 0
      let result = value.withUnsafeMutableBytes { buffer in
        var attribute = CK_ATTRIBUTE(
          type: type, pValue: buffer.baseAddress, ulValueLen: CK_ULONG(buffer.count))
        defer { length = attribute.ulValueLen }
        return functions.C_GetAttributeValue?(session, object, &attribute, 1)
      }
      value.removeLast(max(0, value.count - Int(clamping: length)))
      return (ReturnValue(result), value)
    }
    if [CKR_ATTRIBUTE_TYPE_INVALID, CKR_ATTRIBUTE_SENSITIVE].contains(result.raw) { return nil }
    try check(result, operation)
    return value
  }

  /// Whether the token would hand the key out, in the clear or wrapped.
  func releases(_ object: CK_OBJECT_HANDLE) throws(SeshellError) -> Bool {
    try attribute(CKA_EXTRACTABLE, of: object) == .yes
  }

  /// For clearing up after a failure or a derivation, where a second error would add nothing.
  func destroy(_ object: CK_OBJECT_HANDLE) {
    _ = try? call("delete an object") { functions, session in functions.C_DestroyObject?(session, object) }
  }

  private func isAlive() throws(SeshellError) -> Bool {
    try call("describe its session") { functions, session in
      var info = CK_SESSION_INFO()
      return functions.C_GetSessionInfo?(session, &info) == CKR_OK
    }
  }

  /// False if the PIN is wrong.
  private func logIn(_ pin: Secret) throws(SeshellError) -> Bool {
    let result = try call("log in") { functions, session in
      pin.withBytes { bytes in
        bytes.withUnsafeBufferPointer { buffer in
          let start = UnsafeMutablePointer(mutating: buffer.baseAddress)
          return ReturnValue(functions.C_Login?(session, CKU_USER, start, CK_ULONG(buffer.count)))
        }
      }
    }
    switch result.raw {
    case CKR_PIN_INCORRECT, CKR_PIN_LEN_RANGE, CKR_PIN_INVALID: return false
    case CKR_PIN_LOCKED, CKR_PIN_EXPIRED:
      throw SeshellError(
        .wrongPassphrase,
        "The PIN of the token \(label) is locked or has expired. Have its security officer reset it.")
    case CKR_USER_ALREADY_LOGGED_IN: return true
    default:
      try check(result, "log in")
      return true
    }
  }
}
