import CPKCS11
import Glibc
import Support
import Synchronization

/// A vendor's PKCS#11 library. It stays loaded until the process ends, as many cannot be unloaded safely.
struct Module: @unchecked Sendable {
  // The table never changes, and the module is initialized for use by several threads.
  let functions: CK_FUNCTION_LIST
  let path: String

  private static let loaded = Mutex<[String: Module]>([:])

  static func load(_ path: String) throws(SeshellError) -> Module {
    try loaded.withLock { modules throws(SeshellError) in
      let module = if let known = modules[path] { known } else { try Module(path) }
      modules[path] = module
      return module
    }
  }

  private init(_ path: String) throws(SeshellError) {
    let advice = "Name the token's library with --module or SESHELL_PKCS11_MODULE."
    guard let library = dlopen(path, RTLD_NOW | RTLD_LOCAL) else {
      let cause = dlerror().map { String(cString: $0) } ?? path
      throw SeshellError(.invalidFile, "Cannot load the PKCS#11 module: \(cause). \(advice)")
    }
    var list: UnsafeMutablePointer<CK_FUNCTION_LIST>?
    let entry = dlsym(library, "C_GetFunctionList").map { unsafeBitCast($0, to: CK_C_GetFunctionList.self) }
    guard entry?(&list) == CKR_OK, let list else {
      throw SeshellError(.invalidFile, "\(path) is not a PKCS#11 module. \(advice)")
    }
    (functions, self.path) = (list.pointee, path)
    var arguments = CK_C_INITIALIZE_ARGS()
    arguments.flags = CKF_OS_LOCKING_OK
    let result = functions.C_Initialize?(&arguments)
    guard result == CKR_OK || result == CKR_CRYPTOKI_ALREADY_INITIALIZED else {
      throw SeshellError(
        .invalidFile,
        "The PKCS#11 module \(path) did not start (\(ReturnValue(result))). Check its configuration.")
    }
  }

  /// The slot of the one token with this label.
  func slot(of label: String) throws(SeshellError) -> (slot: CK_SLOT_ID, flags: CK_FLAGS) {
    var count: CK_ULONG = 0
    let owner = "The PKCS#11 module \(path)"
    try ReturnValue(functions.C_GetSlotList?(1, nil, &count)).check(owner, "list its tokens")
    var slots = [CK_SLOT_ID](repeating: 0, count: Int(min(count, 4096)) + 1)
    count = CK_ULONG(slots.count)
    try ReturnValue(functions.C_GetSlotList?(1, &slots, &count)).check(owner, "list its tokens")
    let tokens = slots.prefix(Int(clamping: count)).compactMap {
      slot -> (slot: CK_SLOT_ID, flags: CK_FLAGS, label: String)? in
      var info = CK_TOKEN_INFO()
      guard functions.C_GetTokenInfo?(slot, &info) == CKR_OK, info.flags & CKF_TOKEN_INITIALIZED != 0 else {
        return nil
      }
      let label = withUnsafeBytes(of: info.label) { String(decoding: $0.prefix { $0 != 0 }, as: UTF8.self) }
      return (slot, info.flags, label.trimmed)
    }
    let matches = tokens.filter { $0.label == label }
    guard let match = matches.first else {
      // Not `keyNotFound`, which callers take to mean that the label is free.
      let present = tokens.isEmpty ? "none at all" : "only " + tokens.map(\.label).joined(separator: ", ")
      throw SeshellError(
        .wrongKey,
        "\(owner) has no token \(label); it has \(present). Connect the token, or check its name.")
    }
    guard matches.count == 1 else {
      throw SeshellError(
        .invalidInput, "\(owner) has \(matches.count) tokens named \(label). Disconnect or rename the others."
      )
    }
    return (match.slot, match.flags)
  }
}

/// What a PKCS#11 function returned.
struct ReturnValue: CustomStringConvertible {
  let raw: CK_RV

  /// `nil` stands for a function that the module leaves out.
  init(_ raw: CK_RV?) { self.raw = raw ?? CKR_FUNCTION_NOT_SUPPORTED }

  var description: String { "PKCS#11 error 0x" + String(raw, radix: 16, uppercase: true) }

  func check(_ owner: String, _ operation: String) throws(SeshellError) {
    guard raw != CKR_OK else { return }
    let (code, advice): (ErrorCode, String) =
      switch raw {
      case CKR_MECHANISM_INVALID, CKR_FUNCTION_NOT_SUPPORTED, CKR_KEY_SIZE_RANGE, CKR_CURVE_NOT_SUPPORTED:
        (.featureUnavailable, "It lacks that algorithm or size; choose another.")
      case CKR_KEY_FUNCTION_NOT_PERMITTED, CKR_KEY_TYPE_INCONSISTENT:
        (.featureUnavailable, "The key's attributes forbid that use; choose a key that allows it.")
      case CKR_DEVICE_REMOVED, CKR_TOKEN_NOT_PRESENT, CKR_SESSION_CLOSED, CKR_SESSION_HANDLE_INVALID:
        (.conditionsNotSatisfied, "It was disconnected; connect it and try again.")
      case CKR_TOKEN_WRITE_PROTECTED, CKR_SESSION_READ_ONLY:
        (.featureUnavailable, "It is read-only; make the key with its own tool, then use `key attach`.")
      case CKR_DEVICE_MEMORY: (.insufficientSpace, "It is full; delete objects with its own tool.")
      default: (.conditionsNotSatisfied, "Look the code up in its manual.")
      }
    throw SeshellError(code, "\(owner) could not \(operation) (\(self)). \(advice)")
  }
}
