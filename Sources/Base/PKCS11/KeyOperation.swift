import CPKCS11
import Support

/// One single-part operation with a key in a token.
struct KeyOperation: Sendable {
  enum Kind {
    case encrypt, decrypt, sign
  }

  let kind: Kind
  let mechanism: Mechanism
  let key: CK_OBJECT_HANDLE
  let input: Bytes
  /// The most bytes that the output can have.
  let capacity: Int
  /// For errors, such as "sign with root".
  let name: String

  func run(in token: Token) throws(SeshellError) -> Bytes {
    let (result, output) = try token.call(name) { functions, session in perform(functions, session) }
    try token.check(result, name)
    return output ?? []
  }

  /// `nil` if the token does not offer the mechanism for this key.
  func runIfOffered(in token: Token) throws(SeshellError) -> Bytes? {
    let (result, output) = try token.call(name) { functions, session in perform(functions, session) }
    if output == nil, result.isMechanismRefused { return nil }
    try token.check(result, name)
    return output
  }

  /// The output is `nil` if the operation did not even start.
  private func perform(_ functions: CK_FUNCTION_LIST, _ session: CK_SESSION_HANDLE) -> (ReturnValue, Bytes?) {
    let steps: (start: CK_C_SignInit?, finish: CK_C_Sign?) =
      switch kind {
      case .encrypt: (functions.C_EncryptInit, functions.C_Encrypt)
      case .decrypt: (functions.C_DecryptInit, functions.C_Decrypt)
      case .sign: (functions.C_SignInit, functions.C_Sign)
      }
    let started = mechanism.withPointer { steps.start?(session, $0, key) }
    guard started == CKR_OK else { return (ReturnValue(started), nil) }
    var data = input
    var output = Bytes(repeating: 0, count: capacity)
    var count = CK_ULONG(capacity)
    let finished = steps.finish?(session, &data, CK_ULONG(input.count), &output, &count)
    output.removeLast(max(0, capacity - Int(clamping: count)))
    return (ReturnValue(finished), output)
  }
}
