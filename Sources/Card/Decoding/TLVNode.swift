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
    let spare = bytes.count - nodes.reduce(0) { $0 + $1.tag.utf8.count / 2 + 1 + $1.value.count }
    return spare <= 2 * nodes.count { $0.value.count > 127 || $0.children != nil } ? nodes : nil
  }

  private static func tree(_ bytes: Bytes, parent: UInt32, depth: Int) throws(SeshellError) -> [TLVNode] {
    var reader = ByteReader(bytes, subject: "The TLV data", code: .invalidInput)
    var nodes: [TLVNode] = []
    while let first = reader.next {
      // FF is filler too, except in GlobalPlatform's FF21.
      let isResources = bytes.dropFirst(reader.offset).starts(with: [0xFF, 0x21])
      if first == 0x00 || (first == 0xFF && !isResources) {
        _ = try reader.byte()
        continue
      }
      let tag = try reader.berTag()
      let value = try reader.bytes(reader.berLength())
      nodes.append(
        TLVNode(
          tag: tag.bigEndianBytes(4).drop { $0 == 0 }.hex, name: TagNames.name(of: tag, inside: parent),
          value: value,
          children: first & 0x20 != 0 && depth < depthLimit
            ? try? tree(value, parent: tag, depth: depth + 1) : nil))
    }
    return nodes
  }

  /// The value as text, if it is all printable ASCII and long enough for that to be no accident.
  package var text: String? {
    value.count >= 3 && value.allSatisfy({ $0 >= 0x20 && $0 < 0x7F })
      ? String(decoding: value, as: UTF8.self) : nil
  }

  /// One line for each object, indented by depth.
  package var lines: [String] {
    let title = tag + (name.map { " \($0)" } ?? "")
    guard let children else {
      return ["\(title): \(value.isEmpty ? "empty" : value.hex)" + (text.map { " \"\($0)\"" } ?? "")]
    }
    return [title] + children.flatMap(\.lines).map { "  " + $0 }
  }
}
