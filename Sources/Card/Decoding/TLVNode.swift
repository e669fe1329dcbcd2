import ISO7816
import Support

/// A data object with its name and the objects inside it.
package struct TLVNode {
  /// Deeper objects are shown as bytes.
  package static let depthLimit = 32

  package let tag: String
  package let name: String?
  package let value: Bytes
  /// `nil` unless the tag is constructed and its value is TLV.
  package let children: [TLVNode]?

  /// Throws, naming the byte, unless all of `bytes` is TLV.
  package static func tree(_ bytes: Bytes) throws(SeshellError) -> [TLVNode] {
    try tree(bytes, parent: 0, depth: 1)
  }

  /// The tree of an answer, or `nil` if it is not TLV.
  /// Random bytes often parse, so the first tag must be a known one and nothing may be filler.
  package static func recognized(in bytes: Bytes) -> [TLVNode]? {
    guard bytes.first != 0, let nodes = try? tree(bytes), nodes.first?.name != nil else { return nil }
    // What is left after each object's tag, first length byte and value can only be further length bytes.
    let accountedFor = nodes.reduce(0) { size, node in size + node.tag.utf8.count / 2 + 1 + node.value.count }
    let mayHaveLongLength = nodes.count { node in node.value.count > 127 || node.children != nil }
    guard bytes.count - accountedFor <= 2 * mayHaveLongLength else { return nil }
    return nodes
  }

  private static func tree(_ bytes: Bytes, parent: UInt32, depth: Int) throws(SeshellError) -> [TLVNode] {
    var reader = ByteReader(bytes, subject: "The TLV data", code: .invalidInput)
    var nodes: [TLVNode] = []
    while let first = reader.next {
      // FF is filler too, except in GlobalPlatform's FF21.
      let isResources = bytes.dropFirst(reader.offset).starts(with: [0xFF, 0x21])
      if TLV.isFiller(first), !isResources {
        _ = try reader.byte()
        continue
      }
      let tag = try reader.berTag()
      let value = try reader.bytes(reader.berLength())
      var children: [TLVNode]?
      if TLV(tag, value).isConstructed, depth < depthLimit {
        children = try? tree(value, parent: tag, depth: depth + 1)
      }
      let tagText = tag.bigEndianBytes(4).drop { $0 == 0 }.hex
      nodes.append(
        TLVNode(tag: tagText, name: TagNames.name(of: tag, inside: parent), value: value, children: children))
    }
    return nodes
  }

  /// The value as text, if it is all printable ASCII and long enough for that to be no accident.
  package var text: String? {
    guard value.count >= 3, value.allSatisfy({ $0 >= 0x20 && $0 < 0x7F }) else { return nil }
    return String(decoding: value, as: UTF8.self)
  }

  /// One line for each object, indented by depth.
  package var lines: [String] {
    var title = tag
    if let name { title += " \(name)" }
    guard let children else {
      var line = "\(title): \(value.isEmpty ? "empty" : value.hex)"
      if let text { line += " \"\(text)\"" }
      return [line]
    }
    return [title] + children.flatMap(\.lines).map { "  " + $0 }
  }
}
