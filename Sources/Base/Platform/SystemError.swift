internal import Glibc

/// Why a system call failed.
package struct SystemError: Error, Equatable, CustomStringConvertible {
  package static let alreadyExists = SystemError(code: EEXIST)
  package static let cancelled = SystemError(code: ECANCELED)
  /// A signal arrived before the call had done anything.
  package static let interrupted = SystemError(code: EINTR)
  package static let noSuchFile = SystemError(code: ENOENT)
  package static let permissionDenied = SystemError(code: EACCES)
  package static let wouldBlock = SystemError(code: EWOULDBLOCK)

  let code: Int32

  /// What this thread's latest failed call left in `errno`, for a C library that reports in no other way.
  package static var last: SystemError { SystemError(code: errno) }

  /// The system's own words, such as "No such file or directory".
  package var description: String { String(cString: strerror(code)) }
}

/// Passes on a system call's result, unless it is the negative one that stands for a failure.
@discardableResult
func checked<Value: SignedInteger>(_ result: Value) throws(SystemError) -> Value {
  guard result >= 0 else { throw .last }
  return result
}
