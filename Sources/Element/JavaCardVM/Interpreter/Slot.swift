/// One word of the stack with its type, so that bytecode cannot turn a number into a reference.
///
/// An `int` is two numbers, the high half first.
struct Slot: Equatable {
  private static var referenceTag: UInt32 { 0x1_0000 }
  private static var addressTag: UInt32 { 0x2_0000 }

  private let bits: UInt32

  /// A local variable that has not been written.
  static var unset: Slot { Slot(bits: 0x4_0000) }
  static var null: Slot { .reference(0) }

  /// The low 16 bits of `value`.
  static func short(_ value: Int) -> Slot { Slot(bits: UInt32(value & 0xFFFF)) }
  static func byte(_ value: UInt8) -> Slot { .short(Int(Int8(bitPattern: value))) }
  static func boolean(_ value: Bool) -> Slot { .short(value ? 1 : 0) }
  static func reference(_ handle: Handle) -> Slot { Slot(bits: referenceTag | UInt32(handle)) }
  static func returnAddress(_ offset: Int) -> Slot { Slot(bits: addressTag | UInt32(offset & 0xFFFF)) }

  /// The number, with its sign.
  @inline(__always) func short() throws -> Int {
    guard bits <= 0xFFFF else { throw Fault.wrongType }
    return Int(bits ^ 0x8000) &- 0x8000
  }

  @inline(__always) func reference() throws -> Handle {
    guard bits & Self.referenceTag != 0 else { throw Fault.wrongType }
    return Handle(bits & 0xFFFF)
  }

  func returnAddress() throws -> Int {
    guard bits & Self.addressTag != 0 else { throw Fault.wrongType }
    return Int(bits & 0xFFFF)
  }

  /// Whether `astore` may take it.
  var isReferenceOrAddress: Bool { bits & (Self.referenceTag | Self.addressTag) != 0 }
}
