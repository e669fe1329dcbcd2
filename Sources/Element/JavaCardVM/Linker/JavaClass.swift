import ISO7816

/// Something that can be invoked.
enum Method {
  // First, so that its tag sets no bit in the pointer; LeakSanitizer would report the API's methods otherwise.
  case native(NativeMethod)
  /// The method whose header is at `offset` in the Method component. A package outlives all that import it.
  case bytecode(Unmanaged<LoadedPackage>, offset: Int)
}

/// A class or interface, whether loaded from a CAP file or part of the API. It never changes once made.
final class JavaClass: @unchecked Sendable {
  /// How stored objects name their class.
  struct Identifier: Hashable {
    let package: AID
    /// An API class's token, or a loaded class's offset in its Class component.
    let key: Int
  }

  /// An interface, and for each of its method tokens the virtual method token that implements it.
  typealias Conformance = (interface: JavaClass, tokens: [UInt8])

  let identifier: Identifier
  let name: String
  let isInterface: Bool
  let superclass: JavaClass?
  /// Direct and indirect, as a CAP file lists them; those of superclasses may be left out.
  let interfaces: [Conformance]
  /// The 16-bit cells of an instance, inherited ones first.
  let cellCount: Int
  let referenceCells: [Int]
  /// An API class's constructors and static methods by token. Loaded ones are found through their package.
  let staticMethods: [UInt8: NativeMethod]
  /// The virtual methods declared here, by token. Package-visible tokens have the high bit set.
  private let virtualMethods: [UInt8: Method]

  /// `cells` and `references` count only what this class declares.
  init(
    _ identifier: Identifier, name: String, isInterface: Bool, superclass: JavaClass?,
    interfaces: [Conformance], cells: Int = 0, references: Range<Int> = 0..<0,
    staticMethods: [UInt8: NativeMethod] = [:], virtualMethods: [UInt8: Method] = [:]
  ) {
    self.identifier = identifier
    self.name = name
    self.isInterface = isInterface
    self.superclass = superclass
    self.interfaces = interfaces
    let inherited = superclass?.cellCount ?? 0
    cellCount = inherited + cells
    referenceCells = (superclass?.referenceCells ?? []) + references.map { inherited + $0 }
    self.staticMethods = staticMethods
    self.virtualMethods = virtualMethods
  }

  /// The class as objects and fields keep it: comparing two of these counts no references.
  var reference: Unmanaged<JavaClass> { .passUnretained(self) }

  /// Whether the first cell holds a reason code.
  var hasReason: Bool { isAssignable(to: API.cardRuntimeException) || isAssignable(to: API.cardException) }

  var isShareableInterface: Bool { isInterface && isAssignable(to: API.shareable) }

  func isAssignable(to other: JavaClass) -> Bool {
    if other === API.object { return true }
    let match = firstResult { type -> Bool? in
      let isMatch =
        type === other || (other.isInterface && type.interfaces.contains { $0.interface === other })
      return isMatch ? true : nil
    }
    return match ?? false
  }

  /// The method that an instance runs for a token. A package-visible token means something only in `package`.
  func method(_ token: UInt8, seenFrom package: AID? = nil) -> Method? {
    firstResult { type in
      let isVisible = token < 0x80 || type.identifier.package == package
      return isVisible ? type.virtualMethods[token] : nil
    }
  }

  /// The method that an instance runs for one of an interface's tokens.
  func method(_ token: UInt8, of interface: JavaClass) -> Method? {
    let tokens = firstResult { type in
      type.interfaces.first { conformance in conformance.interface === interface }?.tokens
    }
    return tokens?.dropFirst(Int(token)).first.flatMap { virtualToken in method(virtualToken) }
  }

  /// Whether this class itself has the method.
  func declares(_ native: NativeMethod) -> Bool {
    if case .native(let own) = virtualMethods[native.token], own === native { return true }
    return staticMethods[native.token] === native
  }

  /// The first answer from this class or a superclass.
  private func firstResult<Result>(_ ask: (JavaClass) -> Result?) -> Result? {
    var next: JavaClass? = self
    while let type = next {
      if let result = ask(type) { return result }
      next = type.superclass
    }
    return nil
  }
}
