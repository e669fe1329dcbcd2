import Glibc

/// A system library that is loaded on first use and then stays, so that start-up does not pay for it.
package struct SharedLibrary {
  private let handle: UnsafeMutableRawPointer
  private let missing: SeshellError

  /// `package` is the Debian package that an error tells the user to install.
  package init(_ name: String, package: String) throws(SeshellError) {
    missing = SeshellError(
      .featureUnavailable,
      "The library \(name) is missing or too old. Install it: `sudo apt install \(package)`.")
    guard let handle = dlopen(name, RTLD_NOW | RTLD_LOCAL) else { throw missing }
    self.handle = handle
  }

  /// `Function` must be the C function's own type.
  package func function<Function>(_ name: String) throws(SeshellError) -> Function {
    guard let address = dlsym(handle, name) else { throw missing }
    return unsafeBitCast(address, to: Function.self)
  }
}
