import CPKCS11
import Platform
import Support

/// A vendor's PKCS#11 library. It stays loaded until the process ends, as many cannot be unloaded safely.
struct Module: @unchecked Sendable {
  /// An initialized token in one of the module's slots.
  struct Slot: Sendable {
    let identifier: CK_SLOT_ID
    let flags: CK_FLAGS
    let label: String
  }

  private static let slotLimit: CK_ULONG = 4096
  private static let loaded = Memo<String, Module>()
  /// Kept apart from `loaded`, since a module may hang before it has loaded.
  private static let threads = Memo<String, ModuleThread>()

  let path: String
  // The table never changes, and is used only on `thread`.
  private let functions: CK_FUNCTION_LIST
  private let thread: ModuleThread

  static func load(_ path: String) throws -> Module {
    try loaded.value(for: path) {
      let thread = threads.value(for: path) { ModuleThread() }
      let outcome = try thread.perform("The PKCS#11 module \(path)", "start") {
        Result { try Module(path, on: thread) }
      }
      return try outcome.get()
    }
  }

  private init(_ path: String, on thread: ModuleThread) throws(SeshellError) {

    let library: DynamicLibrary
    do {
      library = try DynamicLibrary(path)
    } catch {
      throw SeshellError(.invalidFile, "Cannot load the PKCS#11 module: \(error).")
        .advising(TokenRemedy.nameModule)
    }
    var list: UnsafeMutablePointer<CK_FUNCTION_LIST>?
    guard let getFunctionList = library.function("C_GetFunctionList", as: CK_C_GetFunctionList.self),
      getFunctionList(&list) == CKR_OK, let list
    else {
      throw SeshellError(.invalidFile, "\(path) is not a PKCS#11 module.")
        .advising(TokenRemedy.nameModule)
    }
    functions = list.pointee
    self.path = path
    self.thread = thread
    var arguments = CK_C_INITIALIZE_ARGS()
    arguments.flags = CKF_OS_LOCKING_OK
    let result = functions.C_Initialize?(&arguments)
    guard result == CKR_OK || result == CKR_CRYPTOKI_ALREADY_INITIALIZED else {
      throw SeshellError(
        .invalidFile,
        "The PKCS#11 module \(path) did not start (\(ReturnValue(result))). Check its configuration.")
    }
  }

  /// Calls the module's functions. `body` may outlive the wait for it, so it shares nothing with the caller.
  func call<Value: Sendable>(
    _ owner: String, _ operation: String, _ body: @escaping @Sendable (CK_FUNCTION_LIST) -> Value
  ) throws(SeshellError) -> Value {
    try thread.perform(owner, operation) { body(functions) }
  }

  /// The slot of the one token with this label.
  func slot(of label: String) throws(SeshellError) -> Slot {
    let owner = "The PKCS#11 module \(path)"
    let (result, slots) = try call(owner, "list its tokens") { functions in Self.slots(functions) }
    try result.check(owner, "list its tokens")
    let matches = slots.filter { $0.label == label }
    guard let match = matches.first else {
      // Not `keyNotFound`, which callers take to mean that the label is free.
      let present = slots.isEmpty ? "none at all" : "only " + slots.map(\.label).abridged
      throw SeshellError(
        .wrongKey,
        "\(owner) has no token \(label); it has \(present). Connect the token, or check its name.")
    }
    guard matches.count == 1 else {
      throw SeshellError(
        .invalidInput, "\(owner) has \(matches.count) tokens named \(label). Disconnect or rename the others."
      )
    }
    return match
  }

  private static func slots(_ functions: CK_FUNCTION_LIST) -> (ReturnValue, [Slot]) {
    var count: CK_ULONG = 0
    let counted = ReturnValue(functions.C_GetSlotList?(1, nil, &count))
    guard counted.raw == CKR_OK else { return (counted, []) }
    var identifiers = [CK_SLOT_ID](repeating: 0, count: Int(min(count, slotLimit)) + 1)
    count = CK_ULONG(identifiers.count)
    let listed = ReturnValue(functions.C_GetSlotList?(1, &identifiers, &count))
    guard listed.raw == CKR_OK else { return (listed, []) }
    let slots = identifiers.prefix(Int(clamping: count)).compactMap { identifier -> Slot? in
      var info = CK_TOKEN_INFO()
      guard functions.C_GetTokenInfo?(identifier, &info) == CKR_OK, info.flags & CKF_TOKEN_INITIALIZED != 0
      else { return nil }
      let label = withUnsafeBytes(of: info.label) { field in
        String(decoding: field.prefix { $0 != 0 }, as: UTF8.self)
      }
      return Slot(identifier: identifier, flags: info.flags, label: label.trimmed)
    }
    return (listed, slots)
  }
}
