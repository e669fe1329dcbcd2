import ISO7816
import Support

/// The objects of one entry in a tagged answer to GET STATUS.
struct TaggedEntry {

  var objects: [TLV] = []
  /// What followed them in their template and is not TLV.
  var rest: Bytes = []

  var aid: AID? { self[Tag.aid].flatMap { try? AID($0) } }

  /// The entry as the card sent it, without its template.
  var bytes: Bytes { objects.flatMap(\.bytes) + rest }

  subscript(tag: UInt32) -> Bytes? { objects.first { $0.tag == tag }?.value }

  /// The whole entries in `data`, and whether those are all that it holds.
  ///
  /// Each entry should have a `template` of its own. Some cards put them all in one, so each further AID
  /// starts an entry too.
  static func all(in data: Bytes, template: UInt32) -> (entries: [TaggedEntry], isComplete: Bool) {
    var reader = ByteReader(data, subject: "The card's registry", code: .invalidResponse)
    var entries: [TaggedEntry] = []
    var isComplete = true
    while let first = reader.next {
      if TLV.isFiller(first) {
        _ = try? reader.byte()
        continue
      }
      guard let tag = try? reader.berTag(), let length = try? reader.berLength() else {
        return (entries, false)
      }
      let isCut = length > reader.remaining
      let value = (try? reader.bytes(min(length, reader.remaining))) ?? []
      let found = tag == template ? split(value) : []
      if isCut { return (entries + found.dropLast(), false) }
      entries += found
      // An AID outside any template, or among bytes that could not be read, is an entry that is not shown.
      let unread = found.last?.rest ?? []
      if tag == Tag.aid || unread.contains(UInt8(Tag.aid)) { isComplete = false }
    }
    return (entries, isComplete)
  }

  private static func split(_ contents: Bytes) -> [TaggedEntry] {
    var reader = ByteReader(contents, subject: "A registry entry", code: .invalidResponse)
    var entries: [TaggedEntry] = []
    var current = TaggedEntry()
    while let first = reader.next {
      if TLV.isFiller(first) {
        _ = try? reader.byte()
        continue
      }
      let start = reader.offset
      guard let object = try? TLV(reader.berTag(), reader.bytes(reader.berLength())) else {
        current.rest = Bytes(contents[start...])
        break
      }
      if object.tag == Tag.aid, current[Tag.aid] != nil {
        entries.append(current)
        current = TaggedEntry()
      }
      current.objects.append(object)
    }
    return entries + [current]
  }
}
