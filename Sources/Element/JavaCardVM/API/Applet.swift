import ISO7816
import Support

extension API {
  /// The methods of `Applet` that the runtime calls.
  enum AppletToken {
    static let deselect: UInt8 = 4
    static let getShareableInterfaceObject: UInt8 = 5
    static let select: UInt8 = 6
    static let process: UInt8 = 7
  }

  static let appletClasses =
    [
      Package.framework.declareInterface(0, "ISO7816"), shareable, multiSelectable, appletEvent, applet,
      sensitiveArrays, apduUtil,
    ] + extendedPINClasses

  static let shareable = Package.framework.declareInterface(2, "Shareable")
  static let multiSelectable = Package.framework.declareInterface(17, "MultiSelectable")
  static let appletEvent = Package.framework.declareInterface(18, "AppletEvent")

  static let applet = Package.framework.declareClass(
    3, "Applet",
    statics: [
      .constructor(0),
      .procedure(1, "install", cells: 3) { _ in throw JavaException.iso(.functionNotSupported) },
      .function(2, "reSelectingApplet", cells: 0) { call in .boolean(call.machine.activity.isReselecting) },
    ],
    virtuals: [
      .procedure(1, "register", cells: 1) { call in try register(call, as: nil) },
      .procedure(2, "register", cells: 4) { call in try register(call, as: aidBytes(call)) },
      .function(3, "selectingApplet", cells: 1) { call in
        let activity = call.machine.activity
        return .boolean(try activity.isSelecting && activity.selected == call.heap[call.this].owner)
      },
      .procedure(AppletToken.deselect, "deselect", cells: 1) { _ in },
      .function(AppletToken.getShareableInterfaceObject, "getShareableInterfaceObject", cells: 3) { _ in
        .null
      },
      .function(AppletToken.select, "select", cells: 1) { _ in .boolean(true) },
      .abstract(AppletToken.process, "process", cells: 2),
    ])

  /// One cell: the array of its bytes.
  static let aid: JavaClass = Package.framework.declareClass(
    6, "AID", cells: 1, references: 0..<1,
    statics: [
      .constructor(0, cells: 4) { call in
        try call.setCell(0, to: newBytes(aidBytes(call), owner: call.machine.owner, in: call.heap))
      }
    ],
    virtuals: [
      .function(0, "equals", cells: 2) { call in .boolean(try call.aid(1) == call.aid(0)) },
      .function(1, "RIDEquals", cells: 2) { call in
        .boolean(try call.aid(1)?.prefix(5) == call.aid(0)?.prefix(5))
      },
      .function(2, "equals", cells: 4) { call in
        .boolean(try call.reference(1) != 0 && call.bytes(1) == call.aid(0))
      },
      .function(3, "getBytes", cells: 3) { call in try call.put(call.aid(0) ?? [], 1) },
      .function(4, "partialEquals", cells: 4) { call in
        .boolean(try call.reference(1) != 0 && call.aid(0)?.starts(with: call.bytes(1)) == true)
      },
      .function(5, "getPartialBytes", cells: 5) { call in
        let bytes = try call.aid(0) ?? []
        let start = try call.short(1)
        let count = try call.short(4)
        guard start >= 0, count >= 0, start + count <= bytes.count else { throw JavaException.outOfBounds }
        let end = count == 0 ? bytes.count : start + count
        return try call.put(Bytes(bytes[start..<end]), 2)
      },
    ])

  /// Registration must use the instance AID that INSTALL named (GlobalPlatform 2.3.1, A.1).
  private static func register(_ call: Call, as wanted: Bytes?) throws {
    let machine = call.machine
    let heap = call.heap
    guard var applet = machine.activity.installing, applet.object == 0,
      try heap[call.this].owner == applet.owner,
      wanted == nil || wanted == applet.aid.bytes
    else { throw JavaException.system(.illegalAID) }
    applet.object = try call.this
    applet.aidObject = try machine.savedAIDObject(for: applet.aid)
    if applet.aidObject == 0 {
      applet.aidObject = try heap.allocate(
        ObjectHeader(
          kind: .instance, role: .permanentEntryPoint, length: aid.cellCount, typeReference: aid.reference))
      try heap.setCell(0, of: applet.aidObject, to: newBytes(applet.aid.bytes, owner: .system, in: heap))
    }
    machine.activity.installing = applet
  }

  private static func aidBytes(_ call: Call) throws -> Bytes {
    guard (5...16).contains(try call.short(3)) else { throw JavaException.system(.illegalValue) }
    return try call.bytes(1)
  }

  private static func newBytes(_ bytes: Bytes, owner: Owner, in heap: Heap) throws -> Handle {
    let array = try heap.allocate(ObjectHeader(kind: .bytes, owner: owner, length: bytes.count))
    try heap.write(bytes, to: array, at: 0)
    return array
  }
}

extension Call {
  /// The bytes of the `AID` at a position; `nil` for `null` or any other object.
  func aid(_ index: Int) throws -> Bytes? {
    let object = try reference(index)
    guard object != 0 else { return nil }
    try machine.checkUse(of: object, as: nil)
    guard heap[object].isInstance(of: API.aid) else { return nil }
    return heap.contents(of: try heap.cell(0, of: object))
  }
}
