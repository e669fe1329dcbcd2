// Instructions that enter and leave methods.
extension Interpreter {
  mutating func invokeStatic() throws {
    guard case .method(let method, nil) = try constantOperand() else { throw Fault.wrongConstant }
    try invoke(method, argumentCells: method.argumentCells())
  }

  mutating func invokeSpecial() throws {
    guard case .method(let method, let type) = try constantOperand() else { throw Fault.wrongConstant }
    let cells = try method.argumentCells()
    let object = try receiver(under: cells)
    try machine.checkAccess(to: object)
    guard type.map(heap[object].isInstance) != false else { throw Fault.wrongType }
    try invoke(method, argumentCells: cells)
  }

  mutating func invokeVirtual() throws {
    guard case .virtualMethod(let type, let token, let cells) = try constantOperand() else {
      throw Fault.wrongConstant
    }
    let object = try receiver(under: cells)
    try machine.checkUse(of: object, as: nil)
    let actual = heap[object].dispatchClass
    guard actual.isAssignable(to: type), let method = actual.method(token, seenFrom: frame.package.aid) else {
      throw Fault.wrongType
    }
    try invoke(method, argumentCells: cells)
  }

  mutating func invokeInterface() throws {
    let (cells, interface, token) = try (unsignedByte(), typeOperand(), UInt8(unsignedByte()))
    let object = try receiver(under: cells)
    try machine.checkUse(of: object, as: interface)
    let header = heap[object]
    guard let method = header.dispatchClass.method(token, of: interface) else {
      throw Fault("\(header.dispatchClass.name) lacks the method with token \(token) of \(interface.name)")
    }
    let crossesFirewall = header.role == .ordinary && header.owner.context != context
    if crossesFirewall { try machine.checkNotBusy(header.owner) }
    try invoke(method, argumentCells: cells, as: crossesFirewall ? header.owner : nil)
  }

  mutating func leave(with value: Slot?) throws {
    closeFrame()
    if isFinished {
      result = value
    } else if let value {
      try push(value)
    }
  }

  /// Makes room for the local variables of the frame just entered.
  mutating func openFrame(_ header: MethodHeader) throws {
    guard !header.isAbstract else { throw Fault("an abstract method was invoked") }
    guard frame.operands <= Self.stackSize, callers.count < Self.frameLimit else { throw Fault.stackOverflow }
    (stack + top).update(repeating: .unset, count: header.localCells)
    top = frame.operands
  }

  mutating func closeFrame() {
    if frame.switchedContext {
      machine.owners.removeLast()
      context = machine.owner.context
    }
    top = frame.locals
    if let caller = callers.popLast() { frame = caller } else { isFinished = true }
  }

  private func receiver(under cells: Int) throws -> Handle {
    guard cells >= 1 else { throw Fault("a method has no receiver") }
    try requireOperands(cells)
    return try stack[top - cells].reference()
  }

  /// Runs the method on behalf of `owner`, if that is given.
  private mutating func invoke(_ method: Method, argumentCells: Int, as owner: Owner? = nil) throws {
    try requireOperands(argumentCells)
    guard try method.argumentCells() == argumentCells else { throw Fault("a method has the wrong arguments") }
    switch method {
    case .native(let native):
      (machine.stackTop, machine.stepsLeft) = (top, stepsLeft)
      defer { stepsLeft = machine.stepsLeft }
      if let owner { machine.owners.append(owner) }
      defer { if owner != nil { machine.owners.removeLast() } }
      let value = try machine.runNative(native)
      top -= argumentCells
      if let value { try push(value) }
    case .bytecode(let reference, let offset):
      let package = reference.takeUnretainedValue()
      let header = try MethodHeader(at: offset, in: package.code)
      callers.append(frame)
      frame = Frame(package, header, locals: top - argumentCells, switchedContext: owner != nil)
      if let owner {
        machine.owners.append(owner)
        context = owner.context
      }
      try openFrame(header)
    }
  }
}
