import CAPFile
import Support

extension Linker {
  /// Bounds the cost of dispatch and the size of an instance.
  private static let inheritanceLimit = 32
  /// In the first byte of a class or an interface, above the count of its interfaces.
  private static let interfaceFlag: UInt8 = 0x80
  private static let remoteFlag: UInt8 = 0x20

  /// Reads the Class component (Java Card VM specification, 6.9). Supertypes come first, so there is no cycle.
  func readClasses() throws {
    var reader = package.reader(.classes)
    if package.file.formatVersion.minor >= 2 { _ = try reader.bytes(Int(reader.uint16())) }
    while !reader.isAtEnd {
      let identifier = JavaClass.Identifier(package: package.aid, key: reader.offset)
      let name = "class \(reader.offset) of package \(package.aid)"
      let flags = try reader.byte()
      guard flags & Self.remoteFlag == 0 else { throw Fault("\(name) is remote, and the card lacks RMI") }
      let interfaceCount = Int(flags & 0x0F)
      if flags & Self.interfaceFlag != 0 {
        let interfaces = try (0..<interfaceCount).map { _ in (try interface(reader.uint16()), Bytes()) }
        package.classes[identifier.key] = JavaClass(
          identifier, name: name, isInterface: true, superclass: nil, interfaces: interfaces)
      } else {
        package.classes[identifier.key] = try readClass(&reader, identifier, name, interfaceCount)
      }
    }
  }

  private func readClass(
    _ reader: inout ByteReader, _ identifier: JavaClass.Identifier, _ name: String, _ interfaceCount: Int
  ) throws -> JavaClass {
    let superclass = try type(reader.uint16())
    let depth = sequence(first: superclass, next: \.superclass).count { _ in true }
    guard !superclass.isInterface, depth < Self.inheritanceLimit else {
      throw reader.malformed("a superclass is an interface, or more than \(Self.inheritanceLimit) deep")
    }
    let cells = Int(try reader.byte())
    let firstReference = Int(try reader.byte())
    let referenceCount = Int(try reader.byte())
    let references = referenceCount == 0 ? 0..<0 : firstReference..<firstReference + referenceCount
    guard references.upperBound <= cells else {
      throw reader.malformed("a reference lies outside its object")
    }

    let publicBase = Int(try reader.byte())
    let publicCount = Int(try reader.byte())
    let packageBase = Int(try reader.byte())
    let packageCount = Int(try reader.byte())
    var methods: [UInt8: Method] = [:]
    for (base, count, flag) in [(publicBase, publicCount, 0), (packageBase, packageCount, 0x80)] {
      guard base + count <= 0x80 else { throw reader.malformed("a method table has more than 128 tokens") }
      for token in base..<base + count {
        // FFFF stands for a method inherited from another package.
        let offset = Int(try reader.uint16())
        if offset != 0xFFFF { methods[UInt8(token | flag)] = package.method(at: offset) }
      }
    }
    let interfaces = try (0..<interfaceCount).map { _ in
      (try interface(reader.uint16()), try reader.lengthPrefixed())
    }
    // Format 2.3 adds a token mapping, which matters only once a superclass has gained methods.
    if package.file.formatVersion.minor >= 3 { _ = try reader.bytes(publicBase + publicCount + 1) }
    return JavaClass(
      identifier, name: name, isInterface: false, superclass: superclass, interfaces: interfaces,
      cells: cells,
      references: references, virtualMethods: methods)
  }

  private func interface(_ reference: UInt16) throws -> JavaClass {
    let type = try type(reference)
    guard type.isInterface else { throw Fault("\(type.name) is not an interface") }
    return type
  }
}
