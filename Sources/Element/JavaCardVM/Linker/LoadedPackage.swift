import CAPFile
import ISO7816
import Support

/// A package on the card, with its references resolved. Only `Linker` changes it.
final class LoadedPackage {
  /// A resolved entry of the constant pool (Java Card VM specification, 6.8).
  enum Constant {
    case type(JavaClass)
    /// Described in `fields`.
    case field
    case virtualMethod(JavaClass, token: UInt8, argumentCells: Int)
    /// `receiver` is the class that `this` must have, for an API constructor or a superclass's method.
    case method(Method, receiver: JavaClass?)
  }

  /// A field, in a form that the interpreter reads without counting references.
  struct Field {
    /// The class that declares an instance field; `nil` for any other constant.
    var type: Unmanaged<JavaClass>?
    /// The image that holds a static field; 0 for any other constant.
    var image: Handle = 0
    var isReference = false
    var offset = 0
    /// The bytes from `offset` on that may be accessed without running into a value of the other sort.
    var room = 0
  }

  struct Handler {
    let range: Range<Int>
    let target: Int
    /// `nil` for `finally`.
    let type: JavaClass?
  }

  /// What other packages may name in one class.
  struct Export {
    let type: JavaClass
    let fieldOffsets: [Int]
    let methodOffsets: [Int]
  }

  /// The package's context. Numbers rise in load order, so a package's imports have lower ones.
  let number: UInt16
  let file: CAPFile
  /// The persistent memory that the load file takes.
  let size: Int
  /// The Method component.
  let code: UnsafeMutableBufferPointer<UInt8>
  var fields = UnsafeMutableBufferPointer<Field>.allocate(capacity: 0)
  /// By constant, like `fields`.
  var callSites = UnsafeMutableBufferPointer<CallSite>.allocate(capacity: 0)
  var constants: [Constant] = []
  /// By offset in the Class component.
  var classes: [Int: JavaClass] = [:]
  var handlers: [Handler] = []
  var exports: [Export] = []
  /// The byte array that holds the static fields, references first.
  var statics: Handle = 0
  var staticSize = 0
  var staticReferenceCount = 0

  init(number: UInt16, file: CAPFile) {
    self.number = number
    self.file = file
    size = file.loadData.count
    let method = file[.method] ?? []
    code = .allocate(capacity: method.count)
    _ = code.initialize(fromContentsOf: method)
  }

  deinit {
    code.deallocate()
    fields.deallocate()
    callSites.deallocate()
  }

  var aid: AID { file.packageAID }

  func method(at offset: Int) -> Method { .bytecode(.passUnretained(self), offset: offset) }

  func reader(_ component: CAPFile.Component) -> ByteReader { component.reader(file[component] ?? []) }
}

/// The start of a method in the Method component (Java Card VM specification, 6.10.4).
struct MethodHeader {
  let isAbstract: Bool
  let argumentCells: Int
  let localCells: Int
  let codeStart: Int

  init(at offset: Int, in code: UnsafeMutableBufferPointer<UInt8>) throws {
    let isExtended = offset < code.count && code[offset] & 0x80 != 0
    codeStart = offset + (isExtended ? 4 : 2)
    guard codeStart <= code.count else { throw Fault("a method starts outside the Method component") }
    isAbstract = code[offset] & 0x40 != 0
    argumentCells = Int(isExtended ? code[offset + 2] : code[offset + 1] >> 4)
    localCells = Int(isExtended ? code[offset + 3] : code[offset + 1] & 0x0F)
  }
}

extension Method {
  /// The stack cells that the arguments take, with `this`.
  func argumentCells() throws -> Int {
    switch self {
    case .native(let method): method.argumentCells
    case .bytecode(let package, let offset):
      try MethodHeader(at: offset, in: package.takeUnretainedValue().code).argumentCells
    }
  }
}
