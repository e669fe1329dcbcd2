import CPKCS11
import Cryptography
import Support
import Synchronization

/// A logged-in session with a PKCS#11 token. Threads may share it; their operations run in turn.
package final class Token: Sendable {
  package let label: String
  package var modulePath: String { module.path }
  private let module: Module
  private let session: Mutex<CK_SESSION_HANDLE>

  /// A login holds for the whole process, so sessions are shared by module and label.
  private static let shared = Mutex<[[String]: (open: Token?, refusedPIN: Secret?)]>([:])

  /// Loads the module and logs in, unless that was done before. `pin` is called only for a login.
  package static func open(module path: String, label: String, pin: () throws -> Secret) throws -> Token {
    try shared.withLock { tokens in
      let known = tokens[[path, label]]
      if let token = known?.open, token.isAlive { return token }
      let module = try Module.load(path)
      let (slot, flags) = try module.slot(of: label)
      let token = try Token(module: module, label: label, slot: slot, flags: flags)
      if flags & CKF_LOGIN_REQUIRED != 0 {
        let given = try pin()
        // A batch would otherwise repeat a wrong PIN for every row, until the token locks itself.
        guard given.count > 0, given != known?.refusedPIN, try token.logIn(given) else {
          tokens[[path, label]] = (nil, given.count > 0 ? given : known?.refusedPIN)
          throw SeshellError(
            .wrongPassphrase,
            "The PIN is not that of the token \(label). Check it before you try again: tokens lock after a few wrong ones."
          )
        }
      }
      tokens[[path, label]] = (token, nil)
      return token
    }
  }

  private init(module: Module, label: String, slot: CK_SLOT_ID, flags: CK_FLAGS) throws(SeshellError) {
    var handle: CK_SESSION_HANDLE = 0
    let mode = CKF_SERIAL_SESSION | (flags & CKF_WRITE_PROTECTED == 0 ? CKF_RW_SESSION : 0)
    try ReturnValue(module.functions.C_OpenSession?(slot, mode, nil, nil, &handle))
      .check("The token \(label)", "open a session")
    (self.module, self.label) = (module, label)
    session = Mutex(handle)
  }

  deinit { _ = call { $0.C_CloseSession?($1) } }

  /// Runs PKCS#11 functions with the session to itself, and throws unless the result is success.
  func perform(_ operation: String, _ body: (CK_FUNCTION_LIST, CK_SESSION_HANDLE) -> CK_RV?)
    throws(SeshellError)
  {
    try call(body).check("The token \(label)", operation)
  }

  /// Up to 16 objects that match; callers want exactly one or none.
  func objects(_ template: Template) throws(SeshellError) -> [CK_OBJECT_HANDLE] {
    var (found, count) = ([CK_OBJECT_HANDLE](repeating: 0, count: 16), CK_ULONG(0))
    try perform("search its objects") { functions, session in
      let started = template.withArray { functions.C_FindObjectsInit?(session, $0, $1) }
      guard started == CKR_OK else { return started }
      defer { _ = functions.C_FindObjectsFinal?(session) }
      return functions.C_FindObjects?(session, &found, 16, &count)
    }
    return Array(found.prefix(Int(clamping: count)))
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
    var (value, length) = (Bytes(repeating: 0, count: 8192), CK_ULONG(0))
    let result = call { functions, session in
      value.withUnsafeMutableBytes {
        var attribute = CK_ATTRIBUTE(type: type, pValue: $0.baseAddress, ulValueLen: CK_ULONG($0.count))
        defer { length = attribute.ulValueLen }
        return functions.C_GetAttributeValue?(session, object, &attribute, 1)
      }
    }
    if [CKR_ATTRIBUTE_TYPE_INVALID, CKR_ATTRIBUTE_SENSITIVE].contains(result.raw) { return nil }
    try result.check("The token \(label)", "describe a key")
    value.removeLast(max(0, value.count - Int(clamping: length)))
    return value
  }

  /// Whether the token would hand the key out, in the clear or wrapped.
  func releases(_ object: CK_OBJECT_HANDLE) throws(SeshellError) -> Bool {
    try attribute(CKA_EXTRACTABLE, of: object) == .yes
  }

  /// Runs one single-part operation, such as signing, whose output is at most `capacity` bytes.
  func run(
    _ operation: String, _ steps: (CK_FUNCTION_LIST) -> (start: CK_C_SignInit?, finish: CK_C_Sign?),
    _ mechanism: Mechanism, key: CK_OBJECT_HANDLE, input: Bytes, capacity: Int
  ) throws(SeshellError) -> Bytes {
    var (data, output, count) = (input, Bytes(repeating: 0, count: capacity), CK_ULONG(capacity))
    try perform(operation) { functions, session in
      let (start, finish) = steps(functions)
      let started = mechanism.withPointer { start?(session, $0, key) }
      return started == CKR_OK ? finish?(session, &data, CK_ULONG(input.count), &output, &count) : started
    }
    output.removeLast(max(0, capacity - Int(clamping: count)))
    return output
  }

  /// For clearing up after a failure or a derivation, where a second error would add nothing.
  func destroy(_ object: CK_OBJECT_HANDLE) { _ = call { $0.C_DestroyObject?($1, object) } }

  private func call(_ body: (CK_FUNCTION_LIST, CK_SESSION_HANDLE) -> CK_RV?) -> ReturnValue {
    session.withLock { ReturnValue(body(module.functions, $0)) }
  }

  private var isAlive: Bool {
    var info = CK_SESSION_INFO()
    return call { $0.C_GetSessionInfo?($1, &info) }.raw == CKR_OK
  }

  /// False if the PIN is wrong.
  private func logIn(_ pin: Secret) throws(SeshellError) -> Bool {
    let result = call { functions, session in
      pin.withBytes {
        $0.withUnsafeBufferPointer {
          functions.C_Login?(
            session, CKU_USER, UnsafeMutablePointer(mutating: $0.baseAddress), CK_ULONG($0.count))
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
      try result.check("The token \(label)", "log in")
      return true
    }
  }
}
