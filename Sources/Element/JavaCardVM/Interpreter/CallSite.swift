/// All that it takes to enter a bytecode method, in a form that is read without counting references.
struct CallTarget {
  let package: Unmanaged<LoadedPackage>
  let code: UnsafeMutableBufferPointer<UInt8>
  let fields: UnsafeMutableBufferPointer<LoadedPackage.Field>
  let callSites: UnsafeMutableBufferPointer<CallSite>
  let header: MethodHeader

  init(_ reference: Unmanaged<LoadedPackage>, offset: Int) throws {
    let loaded = reference.takeUnretainedValue()
    package = reference
    code = loaded.code
    fields = loaded.fields
    callSites = loaded.callSites
    header = try MethodHeader(at: offset, in: code)
  }
}

/// What a method constant last led to. It is used again while the instruction and the receiver's class are the
/// same, since every check that depends on those alone has passed.
struct CallSite {
  enum Callee {
    case unresolved
    case native(Unmanaged<NativeMethod>)
    case bytecode(CallTarget)
  }

  /// The instruction that resolved it.
  var opcode = Opcode.nop
  var argumentCells = 0
  /// The class of the last receiver; `nil` for a static method or an array.
  var receiverType: UnsafeMutableRawPointer?
  var callee = Callee.unresolved
}
