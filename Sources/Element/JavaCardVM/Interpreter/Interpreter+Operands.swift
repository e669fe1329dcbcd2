// Instructions that touch only the stack, the local variables and the flow of control.
extension Interpreter {
  @inline(__always) mutating func storeReference(_ index: Int) throws {
    let slot = try pop()
    guard slot.isReferenceOrAddress else { throw Fault.wrongType }
    try local(index).pointee = slot
  }

  func localInt(_ index: Int) throws -> Int {
    try local(index).pointee.short() << 16 | local(index + 1).pointee.short() & 0xFFFF
  }

  func setLocalInt(_ index: Int, _ value: Int) throws {
    try local(index).pointee = .short(value >> 16)
    try local(index + 1).pointee = .short(value)
  }

  @inline(__always) func incrementShort(_ index: Int, by amount: Int) throws {
    let variable = try local(index)
    variable.pointee = .short(try variable.pointee.short() &+ amount)
  }

  func incrementInt(_ index: Int, by amount: Int) throws { try setLocalInt(index, localInt(index) + amount) }

  /// Copies the top `count` words to `depth` words down, or to the top if `depth` is 0.
  mutating func duplicate(_ count: Int, depth: Int) throws {
    guard count >= 1, count <= 4, depth == 0 || (depth >= count && depth <= count + 4) else {
      throw Fault("dup_x has an impossible operand")
    }
    try requireOperands(max(count, depth))
    for _ in 0..<count { try push(stack[top - count]) }
    if depth > count { rotate(depth + count, by: count) }
  }

  mutating func swap(_ upper: Int, with lower: Int) throws {
    guard upper >= 1, upper <= 2, lower >= 1, lower <= 2 else {
      throw Fault("swap_x has an impossible operand")
    }
    try requireOperands(upper + lower)
    rotate(upper + lower, by: upper)
  }

  /// Moves the top `count` words to the bottom of the top `span`.
  private func rotate(_ span: Int, by count: Int) {
    let bottom = stack + (top - span)
    for _ in 0..<count {
      let moved = bottom[span - 1]
      (bottom + 1).update(from: bottom, count: span - 1)
      bottom.pointee = moved
    }
  }

  @inline(__always) mutating func combineShorts(_ operation: (Int, Int) throws -> Int) throws {
    let right = try popShort()
    try pushShort(operation(popShort(), right))
  }

  @inline(__always) mutating func combineInts(_ operation: (Int, Int) throws -> Int) throws {
    let right = try popInt()
    try pushInt(operation(popInt(), right))
  }

  static func divisor(_ value: Int) throws -> Int {
    guard value != 0 else { throw JavaException(API.arithmeticException) }
    return value
  }

  /// The lower of the top two shorts minus the upper.
  @inline(__always) mutating func popDifference() throws -> Int {
    let right = try popShort()
    return try popShort() &- right
  }

  @inline(__always) mutating func branch(_ opcode: Int, if isTaken: Bool) throws {
    let offset = try opcode >= Int(Opcode.ifeqW.rawValue) ? signedShort() : signedByte()
    if isTaken { frame.next = frame.start &+ offset }
  }

  mutating func tableSwitch(on key: Int, isInt: Bool) throws {
    var offset = try signedShort()
    let (low, high) = try isInt ? (signedInt(), signedInt()) : (signedShort(), signedShort())
    if key >= low, key <= high {
      frame.next += (key - low) * 2
      offset = try signedShort()
    }
    frame.next = frame.start + offset
  }

  mutating func lookupSwitch(on key: Int, isInt: Bool) throws {
    var offset = try signedShort()
    for _ in 0..<(try unsignedShort()) {
      stepsLeft -= 1
      let match = try isInt ? signedInt() : signedShort()
      let target = try signedShort()
      if match == key {
        offset = target
        break
      }
    }
    frame.next = frame.start + offset
  }
}
