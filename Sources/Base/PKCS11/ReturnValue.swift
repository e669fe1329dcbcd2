import CPKCS11
import Support

/// What a PKCS#11 function returned.
struct ReturnValue: CustomStringConvertible {
  let raw: CK_RV

  /// `nil` stands for a function that the module leaves out.
  init(_ raw: CK_RV?) { self.raw = raw ?? CKR_FUNCTION_NOT_SUPPORTED }

  var description: String { "PKCS#11 error 0x" + String(raw, radix: 16, uppercase: true) }

  /// Whether an operation did not start because the token lacks the mechanism, or the key may not use it.
  var isMechanismRefused: Bool {
    [
      CKR_MECHANISM_INVALID, CKR_FUNCTION_NOT_SUPPORTED, CKR_KEY_FUNCTION_NOT_PERMITTED,
      CKR_KEY_TYPE_INCONSISTENT, CKR_KEY_HANDLE_INVALID,
    ].contains(raw)
  }

  /// Whether an object was not made because of one of its attributes.
  var isTemplateRefused: Bool {
    [
      CKR_ATTRIBUTE_VALUE_INVALID, CKR_ATTRIBUTE_TYPE_INVALID, CKR_ATTRIBUTE_READ_ONLY,
      CKR_TEMPLATE_INCONSISTENT,
    ].contains(raw)
  }

  func check(_ owner: String, _ operation: String) throws(SeshellError) {
    guard raw != CKR_OK else { return }
    func failure(_ code: ErrorCode) -> SeshellError {
      SeshellError(code, "\(owner) could not \(operation) (\(self)).")
    }
    switch raw {
    case CKR_MECHANISM_INVALID, CKR_FUNCTION_NOT_SUPPORTED, CKR_KEY_SIZE_RANGE, CKR_CURVE_NOT_SUPPORTED:
      throw failure(.featureUnavailable).adding("It lacks that algorithm or size; choose another.")
    case CKR_KEY_FUNCTION_NOT_PERMITTED, CKR_KEY_TYPE_INCONSISTENT:
      throw failure(.featureUnavailable)
        .adding("The key's attributes forbid that use; choose a key that allows it.")
    case CKR_DEVICE_REMOVED, CKR_TOKEN_NOT_PRESENT, CKR_SESSION_CLOSED, CKR_SESSION_HANDLE_INVALID:
      throw failure(.conditionsNotSatisfied).adding("It was disconnected; connect it and try again.")
    case CKR_TOKEN_WRITE_PROTECTED, CKR_SESSION_READ_ONLY:
      throw failure(.featureUnavailable).advising(TokenRemedy.makeKeyWithOwnTool)
    case CKR_DEVICE_MEMORY:
      throw failure(.insufficientSpace).adding("It is full; delete objects with its own tool.")
    default:
      throw failure(.conditionsNotSatisfied).adding("Look the code up in its manual.")
    }
  }
}
