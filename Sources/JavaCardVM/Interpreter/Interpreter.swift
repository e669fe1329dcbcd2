/// Runs one method and all that it calls. Every access to code, stack and heap is checked.
///
/// It is a struct over raw memory because a class would pay for exclusivity checks at every step.
struct Interpreter {
  /// The stack's size in words, for all frames together.
  static let stackSize = 2048
  static let frameLimit = 128

  /// One running method. Its local variables lie in `locals..<operands`, and its operand stack above them.
  struct Frame {
    unowned(unsafe) let package: LoadedPackage
    let code: UnsafeMutableBufferPointer<UInt8>
    let fields: UnsafeMutableBufferPointer<LoadedPackage.Field>
    let locals: Int
    let operands: Int
    /// Whether the call crossed the firewall, so that leaving must switch back.
    let switchedContext: Bool
    /// Where the current instruction starts.
    var start: Int
    var next: Int

    init(_ package: LoadedPackage, _ header: MethodHeader, locals: Int, switchedContext: Bool) {
      self.package = package
      (code, fields) = (package.code, package.fields)
      self.locals = locals
      operands = locals + header.argumentCells + header.localCells
      self.switchedContext = switchedContext
      (start, next) = (header.codeStart, header.codeStart)
    }
  }

  let machine: VirtualMachine
  let heap: Heap
  let headers: UnsafeMutablePointer<ObjectHeader>
  let memory: UnsafeMutablePointer<UInt8>
  let stack: UnsafeMutablePointer<Slot>
  var frame: Frame
  var callers: [Frame] = []
  /// The first free word of the stack.
  var top: Int
  var context: UInt16
  var stepsLeft: Int
  var isFinished = false
  /// What the outermost method returned.
  var result: Slot?

  /// The method's arguments must be on top of the machine's stack.
  init(_ machine: VirtualMachine, package: LoadedPackage, offset: Int) throws {
    self.machine = machine
    heap = machine.heap
    (headers, memory, stack) = (heap.headers, heap.bytes, machine.stack)
    (top, context, stepsLeft) = (machine.stackTop, machine.owner.context, machine.stepsLeft)
    let header = try MethodHeader(at: offset, in: package.code)
    frame = Frame(package, header, locals: top - header.argumentCells, switchedContext: false)
    try openFrame(header)
  }

  mutating func run() throws -> Slot? {
    defer { machine.stepsLeft = stepsLeft }
    while !isFinished {
      do {
        try executeUntilFinished()
      } catch let exception as JavaException {
        try unwind(exception)
      } catch let fault as Fault {
        throw machine.nesting > 1 ? fault : Fault("\(fault.reason), \(position)")
      }
    }
    return result
  }

  var position: CodePosition { CodePosition(package: frame.package.aid, offset: frame.start) }

  private mutating func executeUntilFinished() throws {
    let (table, observer) = (Opcode.table, machine.observer)
    while !isFinished {
      frame.start = frame.next
      stepsLeft &-= 1
      guard stepsLeft >= 0 else { throw Fault.stepLimit }
      let byte = try unsignedByte()
      guard let opcode = table[byte] else { throw Fault("\(byte) is no opcode") }
      observer?(opcode)
      try execute(opcode, byte)
    }
  }

  /// Continues at the nearest handler, or throws the exception on if these frames have none.
  private mutating func unwind(_ thrown: JavaException) throws {
    var exception = thrown
    if exception.origin == nil { exception.origin = position }
    while true {
      stepsLeft -= frame.package.handlers.count
      let start = frame.start
      let handler = frame.package.handlers.first {
        $0.range.contains(start) && $0.type.map(exception.type.isAssignable) != false
      }
      if let handler {
        top = frame.operands
        try push(.reference(machine.object(for: exception)))
        frame.next = handler.target
        return
      }
      closeFrame()
      if isFinished { throw exception }
    }
  }

  // MARK: Operands in the code

  @inline(__always) mutating func unsignedByte() throws -> Int {
    guard frame.next >= 0, frame.next < frame.code.count else { throw Fault("execution left the code") }
    defer { frame.next &+= 1 }
    return Int(frame.code[frame.next])
  }

  @inline(__always) mutating func signedByte() throws -> Int { try (unsignedByte() ^ 0x80) &- 0x80 }
  @inline(__always) mutating func unsignedShort() throws -> Int { try unsignedByte() &<< 8 | unsignedByte() }
  @inline(__always) mutating func signedShort() throws -> Int { try signedByte() &<< 8 | unsignedByte() }
  mutating func signedInt() throws -> Int { try signedShort() << 16 | unsignedShort() }

  // MARK: The operand stack and local variables

  @inline(__always) mutating func push(_ slot: Slot) throws {
    guard top < Self.stackSize else { throw Fault.stackOverflow }
    stack[top] = slot
    top &+= 1
  }

  @inline(__always) mutating func pop() throws -> Slot {
    try requireOperands(1)
    top &-= 1
    return stack[top]
  }

  @inline(__always) func requireOperands(_ count: Int) throws {
    guard top &- count >= frame.operands else { throw Fault("the operand stack is empty") }
  }

  @inline(__always) mutating func pushShort(_ value: Int) throws { try push(.short(value)) }
  @inline(__always) mutating func popShort() throws -> Int { try pop().short() }
  @inline(__always) mutating func popReference() throws -> Handle { try pop().reference() }

  mutating func pushInt(_ value: Int) throws {
    try pushShort(value >> 16)
    try pushShort(value)
  }

  mutating func popInt() throws -> Int { try popShort() & 0xFFFF | popShort() << 16 }

  @inline(__always) func local(_ index: Int) throws -> UnsafeMutablePointer<Slot> {
    guard frame.locals &+ index < frame.operands else { throw Fault("a local variable is out of range") }
    return stack + (frame.locals &+ index)
  }
}
