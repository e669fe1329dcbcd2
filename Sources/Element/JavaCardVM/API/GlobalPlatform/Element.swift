import Support

// The containers in which an applet hands its data to its next version (GlobalPlatform Amendment H).
extension API {
  /// The cells of an element. Numbers and references lie apart, so that neither can be read as the other.
  enum ElementCell {
    static let numbers = 0
    static let objects = 1
    /// Always `null` in a simple element.
    static let mappedObject = 2
    static let bytesWritten = 3
    static let objectsWritten = 4
    static let bytesRead = 5
    static let objectsRead = 6

    static let count = 7
    static let references = numbers..<bytesWritten
  }

  /// `Element.TYPE_SIMPLE` and `TYPE_MAPPED`.
  private enum ElementType: UInt8 {
    case simple = 1
    case mapped = 2
  }

  static let element: JavaClass = Package.upgrade.declareInterface(0, "Element")
  static let mappedElement: JavaClass = Package.upgrade.declareInterface(1, "MappedElement", extends: element)

  static let simpleElementObject: JavaClass = Package.upgrade.declareClass(
    256, "Element", implements: [(element, Array(1...17))], cells: ElementCell.count,
    references: ElementCell.references, virtuals: elementMethods)

  static let mappedElementObject: JavaClass = Package.upgrade.declareClass(
    257, "MappedElement", extends: simpleElementObject, implements: [(mappedElement, Array(1...19))],
    virtuals: [
      .function(18, "getMappedObject", cells: 1) { call in .reference(try call.cell(ElementCell.mappedObject))
      },
      .function(19, "setMappedObject", cells: 2) { call in
        try call.setCell(ElementCell.mappedObject, to: call.machine.storable(call.reference(1)))
        return .reference(try call.this)
      },
    ])

  private static let elementMethods: [NativeMethod] = [
    .function(1, "write", cells: 2) { call in try writeNumber([call.boolean(1) ? 1 : 0], call) },
    .function(2, "write", cells: 2) { call in try writeNumber([call.byte(1)], call) },
    .function(3, "write", cells: 2) { call in try writeNumber(call.short(1).bigEndianBytes(2), call) },
    .function(4, "write", cells: 2) { call in try writeObject(call) },
    .function(5, "canWriteBoolean", cells: 1) { call in .short(try freeBytes(call)) },
    .function(6, "canWriteByte", cells: 1) { call in .short(try freeBytes(call)) },
    .function(7, "canWriteShort", cells: 1) { call in .short(try freeBytes(call) / 2) },
    .function(8, "canWriteObject", cells: 1) { call in .short(try freeObjects(call)) },
    .procedure(9, "initRead", cells: 1) { call in
      try call.setCell(ElementCell.bytesRead, to: 0)
      try call.setCell(ElementCell.objectsRead, to: 0)
    },
    .function(10, "readBoolean", cells: 1) { call in .boolean(try readNumber(size: 1, call) != 0) },
    .function(11, "readByte", cells: 1) { call in .byte(UInt8(try readNumber(size: 1, call))) },
    .function(12, "readShort", cells: 1) { call in .short(try readNumber(size: 2, call)) },
    .function(13, "readObject", cells: 1) { call in try readObject(call) },
    .function(14, "canReadBoolean", cells: 1) { call in .short(try unreadBytes(call)) },
    .function(15, "canReadByte", cells: 1) { call in .short(try unreadBytes(call)) },
    .function(16, "canReadShort", cells: 1) { call in .short(try unreadBytes(call) / 2) },
    .function(17, "canReadObject", cells: 1) { call in .short(try unreadObjects(call)) },
  ]

  /// `UpgradeManager.createElement`. The element belongs to the applet that asks for it.
  static func createElement(_ call: Call) throws -> Handle {
    let byteCount = try call.short(1)
    let objectCount = try call.short(2)
    guard let type = ElementType(rawValue: try call.byte(0)), byteCount >= 0, objectCount >= 0 else {
      throw JavaException.system(.illegalValue)
    }
    let machine = call.machine
    let numbers = try machine.newArray(.bytes, byteCount)
    let objects = try machine.newArray(.references, objectCount, of: object)
    let element = try machine.newInstance(of: type == .mapped ? mappedElementObject : simpleElementObject)
    try call.heap.setCell(ElementCell.numbers, of: element, to: numbers)
    try call.heap.setCell(ElementCell.objects, of: element, to: objects)
    return element
  }

  private static func writeNumber(_ bytes: Bytes, _ call: Call) throws -> Slot {
    let offset = Int(try call.cell(ElementCell.bytesWritten))
    try call.heap.write(bytes, to: call.cell(ElementCell.numbers), at: offset)
    try call.setCell(ElementCell.bytesWritten, to: offset + bytes.count)
    return .reference(try call.this)
  }

  private static func writeObject(_ call: Call) throws -> Slot {
    let object = try call.machine.storable(call.reference(1))
    let index = Int(try call.cell(ElementCell.objectsWritten))
    try call.heap.setCell(index, of: call.cell(ElementCell.objects), to: object)
    try call.setCell(ElementCell.objectsWritten, to: index + 1)
    return .reference(try call.this)
  }

  private static func readNumber(size: Int, _ call: Call) throws -> Int {
    guard try unreadBytes(call) >= size else { throw JavaException.outOfBounds }
    let offset = Int(try call.cell(ElementCell.bytesRead))
    let bytes = try call.heap.read(call.cell(ElementCell.numbers), at: offset, count: size)
    try call.setCell(ElementCell.bytesRead, to: offset + size)
    return Int(bytes.bigEndianValue)
  }

  private static func readObject(_ call: Call) throws -> Slot {
    guard try unreadObjects(call) > 0 else { throw JavaException.outOfBounds }
    let index = Int(try call.cell(ElementCell.objectsRead))
    let object = try call.heap.cell(index, of: call.cell(ElementCell.objects))
    try call.setCell(ElementCell.objectsRead, to: index + 1)
    return .reference(object)
  }

  private static func freeBytes(_ call: Call) throws -> Int {
    try call.heap[call.cell(ElementCell.numbers)].length - Int(call.cell(ElementCell.bytesWritten))
  }

  private static func freeObjects(_ call: Call) throws -> Int {
    try call.heap[call.cell(ElementCell.objects)].length - Int(call.cell(ElementCell.objectsWritten))
  }

  private static func unreadBytes(_ call: Call) throws -> Int {
    try Int(call.cell(ElementCell.bytesWritten)) - Int(call.cell(ElementCell.bytesRead))
  }

  private static func unreadObjects(_ call: Call) throws -> Int {
    try Int(call.cell(ElementCell.objectsWritten)) - Int(call.cell(ElementCell.objectsRead))
  }
}

extension Heap {
  func mappedElements(in context: UInt16) -> [Handle] {
    liveHandles.filter { handle in
      self[handle].owner.context == context && self[handle].dispatchClass === API.mappedElementObject
    }
  }
}
