import Support

/// The initial state of a package's static fields (Java Card VM specification, 6.11).
struct StaticImage {
  let referenceCount: Int
  private let contents: Bytes
  /// The arrays that the first references point to.
  private let arrays: [(kind: ObjectHeader.Kind, contents: Bytes)]

  init(of package: LoadedPackage) throws {
    var reader = package.reader(.staticField)
    let size = Int(try reader.uint16())
    referenceCount = Int(try reader.uint16())
    let kinds: [UInt8: ObjectHeader.Kind] = [2: .booleans, 3: .bytes, 4: .shorts, 5: .ints]
    arrays = try (0..<reader.uint16()).map { _ in
      let kind = kinds[try reader.byte()]
      let contents = try reader.bytes(Int(reader.uint16()))
      guard let kind, contents.count.isMultiple(of: kind.width), contents.count / kind.width <= Int16.max
      else {
        throw reader.malformed("an array has an unknown type or an impossible size")
      }
      return (kind, contents)
    }
    let zeros = Bytes(repeating: 0, count: referenceCount * 2 + Int(try reader.uint16()))
    contents = zeros + (try reader.bytes(Int(reader.uint16())))
    guard contents.count == size, arrays.count <= referenceCount else {
      throw reader.malformed("its parts do not add up to the image")
    }
  }

  var size: Int { contents.count }

  /// Makes the image and its arrays, which belong to the package's context.
  func allocate(in heap: Heap, context: UInt16) throws -> Handle {
    let image = try heap.allocate(ObjectHeader(kind: .bytes, length: size))
    try heap.write(contents, to: image, at: 0)
    for (index, (kind, contents)) in arrays.enumerated() {
      let array = try heap.allocate(
        ObjectHeader(
          kind: kind, owner: Owner(context: context, applet: 0), length: contents.count / kind.width))
      try heap.write(contents, to: array, at: 0)
      try heap.setCell(index, of: image, to: array)
    }
    return image
  }
}
