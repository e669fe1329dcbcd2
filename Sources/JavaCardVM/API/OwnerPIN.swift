import Cryptography
import Support

extension API {
  static let pin = Package.framework.declareInterface(1, "PIN")

  static let ownerPIN = Package.framework.declareClass(
    9, "OwnerPIN", implements: [(pin, [1, 2, 4, 5])], cells: 4, references: 2..<4,
    statics: [
      .constructor(0, cells: 3) { try OwnerPIN($0).create(tryLimit: $0.short(1), maximumSize: $0.short(2)) }
    ],
    virtuals: [
      .function(1, "check", cells: 4) { .boolean(try OwnerPIN($0).check()) },
      .function(2, "getTriesRemaining", cells: 1) { .short(Int(try $0.cell(OwnerPIN.triesLeft))) },
      .function(3, "getValidatedFlag", cells: 1) {
        .byte(try $0.heap.read($0.cell(OwnerPIN.flag), at: 0, count: 1)[0])
      },
      .function(4, "isValidated", cells: 1) { .boolean(try OwnerPIN($0).isValidated()) },
      .procedure(5, "reset", cells: 1) { if try OwnerPIN($0).isValidated() { try OwnerPIN($0).unblock() } },
      .procedure(6, "resetAndUnblock", cells: 1) { try OwnerPIN($0).unblock() },
      .procedure(7, "setValidatedFlag", cells: 2) {
        try $0.heap.write([$0.byte(1)], to: $0.cell(OwnerPIN.flag), at: 0)
      },
      .procedure(8, "update", cells: 4) { try OwnerPIN($0).update() },
    ])
}

/// The receiver of an `OwnerPIN` method. Only `update` takes part in a transaction, so that aborting one
/// cannot give a try back.
private struct OwnerPIN {
  // The cells.
  static let tryLimit = 0
  static let triesLeft = 1
  static let value = 2
  static let flag = 3

  private static var illegalValue: JavaException { JavaException(API.pinException, reason: 1) }

  private let call: Call

  init(_ call: Call) { self.call = call }

  func create(tryLimit: Int, maximumSize: Int) throws {
    guard tryLimit >= 1, maximumSize >= 1, maximumSize <= Int8.max else { throw Self.illegalValue }
    try call.setCell(Self.tryLimit, to: tryLimit)
    try call.setCell(Self.triesLeft, to: tryLimit)
    try call.setCell(Self.value, to: call.machine.newArray(.bytes, maximumSize + 1))
    try call.setCell(Self.flag, to: call.machine.newArray(.booleans, 1, in: .clearOnReset))
  }

  /// The try is spent before the arguments are looked at, so an exception costs one too.
  func check() throws -> Bool {
    try setValidated(false)
    let tries = try call.cell(Self.triesLeft)
    guard tries > 0 else { return false }
    try call.setCell(Self.triesLeft, to: tries - 1, isAtomic: false)
    let expected = try stored.value()
    guard constantTimeEqual(try call.bytes(1), expected), !expected.isEmpty else { return false }
    try call.setCell(Self.triesLeft, to: call.cell(Self.tryLimit), isAtomic: false)
    try setValidated(true)
    return true
  }

  func unblock() throws {
    try call.setCell(Self.triesLeft, to: call.cell(Self.tryLimit), isAtomic: false)
    try setValidated(false)
  }

  func update() throws {
    guard try call.short(3) <= stored.capacity else { throw Self.illegalValue }
    try stored.set(call.bytes(1))
    try call.setCell(Self.triesLeft, to: call.cell(Self.tryLimit))
    try setValidated(false)
  }

  // A subclass may keep the flag elsewhere, so it is reached through the virtual methods.
  func isValidated() throws -> Bool { try call.machine.call(method(3), call.arguments[0]).short() != 0 }

  private func setValidated(_ value: Bool) throws {
    try call.machine.call(method(7), call.arguments[0], .boolean(value))
  }

  private func method(_ token: UInt8) throws -> Method? {
    call.heap[try call.this].dispatchClass.method(token)
  }

  private var stored: Compartment { get throws { Compartment(try call.cell(Self.value), in: call.heap) } }
}
