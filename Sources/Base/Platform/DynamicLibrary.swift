internal import Glibc

/// A shared library that was loaded at run time. It stays until the process ends.
package struct DynamicLibrary {
  /// Why a library could not be loaded, in the dynamic linker's words.
  package struct LoadError: Error, CustomStringConvertible {
    package let description: String
  }

  private let handle: UnsafeMutableRawPointer

  /// `name` is a path, or a bare name for the dynamic linker to find.
  package init(_ name: String) throws(LoadError) {
    guard let handle = dlopen(name, RTLD_NOW | RTLD_LOCAL) else {
      guard let cause = dlerror() else { throw LoadError(description: name) }
      throw LoadError(description: String(cString: cause))
    }
    self.handle = handle
  }

  /// `nil` if the library has no such symbol. `type` must be the C function's own.
  package func function<Function>(_ name: String, as type: Function.Type) -> Function? {
    guard let address = dlsym(handle, name) else { return nil }
    return unsafeBitCast(address, to: type)
  }
}
