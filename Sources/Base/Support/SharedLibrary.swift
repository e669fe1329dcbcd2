import Platform

/// A system library that is loaded on first use and then stays, so that start-up does not pay for it.
package struct SharedLibrary {
  private let library: DynamicLibrary
  private let missing: SeshellError

  /// `package` is the Debian package that an error tells the user to install.
  package init(_ name: String, package: String) throws(SeshellError) {
    missing = SeshellError(
      .featureUnavailable,
      "The library \(name) is missing or too old. Install it: `sudo apt install \(package)`.")
    guard let library = try? DynamicLibrary(name) else { throw missing }
    self.library = library
  }

  /// `Function` must be the C function's own type.
  package func function<Function>(_ name: String) throws(SeshellError) -> Function {
    guard let function = library.function(name, as: Function.self) else { throw missing }
    return function
  }
}
