/// The type of a field or an array element.
enum ValueType {
  case reference, byte, short, int

  /// From an instruction's place in a family such as `getfield_<t>`.
  @inline(__always) init(_ member: Int) {
    self = member == 0 ? .reference : member == 1 ? .byte : member == 2 ? .short : .int
  }

  @inline(__always) var width: Int { self == .byte ? 1 : self == .int ? 4 : 2 }

  @inline(__always) func isElement(of kind: ObjectHeader.Kind) -> Bool {
    switch self {
    case .reference: kind == .references
    case .byte: kind == .bytes || kind == .booleans
    case .short: kind == .shorts
    case .int: kind == .ints
    }
  }
}

// Instructions that make, test, read and write objects.
extension Interpreter {
  // MARK: Arrays and fields

  @inline(__always) mutating func loadElement(_ type: ValueType) throws {
    let index = try popShort()
    try pushValue(type, at: address(ofElement: index, in: popReference(), type))
  }

  @inline(__always) mutating func storeElement(_ type: ValueType) throws {
    let value = try popValue(type)
    let index = try popShort()
    let array = try popReference()
    let address = try address(ofElement: index, in: array, type)
    if type == .reference, value != 0, !heap[Handle(value)].isInstance(of: heap[array].type ?? API.object) {
      throw JavaException(API.arrayStoreException)
    }
    try store(value, width: type.width, in: array, at: address)
  }

  mutating func getStatic(_ type: ValueType) throws {
    let field = try field(unsignedShort(), type, isStatic: true)
    try pushValue(type, at: headers[Int(field.image)].address + field.offset)
  }

  mutating func putStatic(_ type: ValueType) throws {
    let field = try field(unsignedShort(), type, isStatic: true)
    let address = headers[Int(field.image)].address + field.offset
    try store(popValue(type), width: type.width, in: field.image, at: address)
  }

  /// A byte field fills its cell, with the sign extended.
  @inline(__always) mutating func getField(_ index: Int, _ type: ValueType, ofThis: Bool) throws {
    let object = try (ofThis ? local(0).pointee : pop()).reference()
    let address = try address(of: field(index, type, isStatic: false), in: object)
    try pushValue(type, at: type == .byte ? address &+ 1 : address)
  }

  mutating func putField(_ index: Int, _ type: ValueType, ofThis: Bool) throws {
    let value = try popValue(type)
    let object = try (ofThis ? local(0).pointee : pop()).reference()
    let address = try address(of: field(index, type, isStatic: false), in: object)
    try store(value, width: max(type.width, 2), in: object, at: address)
  }

  @inline(__always) mutating func arrayLength() throws {
    let array = try accessible(popReference()).pointee
    guard array.kind != .instance else { throw Fault.wrongType }
    try pushShort(array.length)
  }

  @inline(__always) private mutating func accessible(_ handle: Handle) throws -> UnsafeMutablePointer<
    ObjectHeader
  > {
    let header = headers + Int(handle)
    let context = frame.owner.context
    let isOwn =
      header.pointee.owner.context == context
      && (header.pointee.memory != .clearOnDeselect || context == selectedContext)
    if !isOwn, header.pointee.role != .globalArray { try machine.checkAccess(to: handle) }
    return header
  }

  @inline(__always) private mutating func address(ofElement index: Int, in array: Handle, _ type: ValueType)
    throws
    -> Int
  {
    let header = try accessible(array)
    guard type.isElement(of: header.pointee.kind) else { throw Fault.wrongType }
    guard index >= 0, index < header.pointee.length else { throw JavaException.outOfBounds }
    return header.pointee.address &+ index &* type.width
  }

  @inline(__always) private mutating func field(_ index: Int, _ type: ValueType, isStatic: Bool) throws
    -> LoadedPackage.Field
  {
    guard index < frame.fields.count else { throw Fault.wrongConstant }
    let field = frame.fields[index]
    guard (field.image != 0) == isStatic, field.isReference == (type == .reference), type.width <= field.room
    else { throw Fault.wrongConstant }
    return field
  }

  @inline(__always) private mutating func address(of field: LoadedPackage.Field, in object: Handle) throws
    -> Int
  {
    let header = try accessible(object)
    guard header.pointee.kind == .instance, let type = field.type else { throw Fault.wrongType }
    if header.pointee.typeReference?.toOpaque() != type.toOpaque() {
      guard header.pointee.isInstance(of: type.takeUnretainedValue()) else { throw Fault.wrongType }
    }
    return header.pointee.address &+ field.offset
  }

  @inline(__always) private mutating func pushValue(_ type: ValueType, at address: Int) throws {
    let start = memory + address
    switch type {
    case .reference: try push(.reference(Handle(start[0]) &<< 8 | Handle(start[1])))
    case .byte: try push(.byte(start[0]))
    case .short: try pushShort(Int(start[0]) &<< 8 | Int(start[1]))
    case .int: try pushInt((0..<4).reduce(0) { $0 << 8 | Int(start[$1]) })
    }
  }

  /// A value that is about to be stored in the heap.
  @inline(__always) private mutating func popValue(_ type: ValueType) throws -> Int {
    switch type {
    case .reference: Int(try machine.storable(popReference()))
    case .byte: (try popShort() & 0xFF ^ 0x80) &- 0x80
    case .short: try popShort()
    case .int: try popInt()
    }
  }

  @inline(__always) private mutating func store(_ value: Int, width: Int, in object: Handle, at address: Int)
    throws
  {
    let isPersistent = headers[Int(object)].memory == .persistent
    if isPersistent, heap.isWatchingWrites { try heap.prepareWrite(object, address: address, count: width) }
    var index = 0
    while index < width {
      let byte = UInt8(value &>> ((width &- 1 &- index) &* 8) & 0xFF)
      if isPersistent, !headers[Int(object)].isDirty, memory[address &+ index] != byte {
        heap.markDirty(object)
      }
      memory[address &+ index] = byte
      index &+= 1
    }
  }

  // MARK: Creation and casts

  func constant(_ index: Int) throws -> LoadedPackage.Constant {
    guard index < frame.package.constants.count else { throw Fault.wrongConstant }
    return frame.package.constants[index]
  }

  mutating func typeOperand() throws -> JavaClass {
    guard case .type(let type) = try constant(unsignedShort()) else { throw Fault.wrongConstant }
    return type
  }

  mutating func newInstance() throws {
    let type = try typeOperand()
    guard !type.isInterface else { throw Fault.wrongConstant }
    try push(.reference(machine.newInstance(of: type)))
  }

  mutating func newPrimitiveArray() throws {
    let code = try unsignedByte()
    guard (10...13).contains(code), let kind = ObjectHeader.Kind(rawValue: UInt8(code)) else {
      throw Fault("\(code) is no array type")
    }
    try push(.reference(machine.newArray(kind, popShort())))
  }

  mutating func checkCast() throws {
    let object = try popReference()
    if try matchesTypeOperand(object) == false { throw JavaException(API.classCastException) }
    try push(.reference(object))
  }

  /// Whether an object has the type that `checkcast` or `instanceof` names; `nil` for `null`.
  mutating func matchesTypeOperand(_ object: Handle) throws -> Bool? {
    let code = try unsignedByte()
    var type: JavaClass?
    switch code {
    case 0, 14: type = try typeOperand()
    case 10...13: _ = try unsignedShort()
    default: throw Fault("\(code) is no array type")
    }
    guard object != 0 else { return nil }
    try machine.checkUse(of: object, as: code == 0 ? type : nil)
    let header = heap[object]
    guard let type else { return header.kind.rawValue == code }
    if code == 0 { return header.isInstance(of: type) }
    return header.kind == .references && header.type?.isAssignable(to: type) == true
  }
}

extension Fault {
  static let wrongConstant = Fault("an instruction names the wrong kind of constant")
}
