import ISO7816
import JavaCardVM
import Support

/// Reads a command's data field with `read`, which must take all of it. Malformed data is refused with `6A80`.
func parse<Result>(_ data: Bytes, _ read: (inout ByteReader) throws -> Result) throws -> Result {
  var reader = ByteReader(data, subject: "The command's data", code: .invalidInput)
  do {
    let result = try read(&reader)
    guard reader.isAtEnd else { throw reader.malformed("bytes follow its end") }
    return result
  } catch let error as SeshellError where error.code == .invalidInput {
    throw Refusal(.wrongData, error.message)
  }
}

extension ByteReader {
  /// A BER length, or `80` for 128 as GlobalPlatform also allows, and then that many bytes.
  mutating func field() throws -> Bytes {
    if next == 0x80 { return try lengthPrefixed() }
    return try bytes(berLength())
  }
}

extension [UInt8] {
  var berPrefixed: Bytes { TLV.encodedLength(count) + self }

  /// The BER-TLV objects that make up command data.
  func objects() throws -> [TLV] {
    try parse(self) { reader in
      var objects: [TLV] = []
      while !reader.isAtEnd { objects.append(TLV(try reader.berTag(), try reader.field())) }
      return objects
    }
  }
}

extension [TLV] {
  subscript(tag tag: UInt32) -> Bytes? { first { $0.tag == tag }?.value }
}

/// The data field of GET STATUS: search criteria and a tag list (GlobalPlatform 2.3.1, 11.4.2.3).
struct StatusSearch {
  private let criteria: [TLV]
  private let tags: [UInt32]?

  init(_ data: Bytes) throws {
    criteria = try data.objects()
    guard let name = criteria[tag: RegistryTag.aid], name.count <= 16 else { throw Refusal(.wrongData) }
    tags = try criteria[tag: RegistryTag.tagList].map { list in
      try parse(list) { reader in
        var tags: [UInt32] = []
        while !reader.isAtEnd { tags.append(try reader.berTag()) }
        return tags
      }
    }
  }

  func criterion(_ tag: UInt32) -> Bytes? { criteria[tag: tag] }
  func matches(_ aid: AID) -> Bool { aid.bytes.starts(with: criterion(RegistryTag.aid) ?? []) }

  /// The objects that were asked for, inside `tag`; `nil` if there are none.
  func template(_ tag: UInt32, _ objects: [TLV]) -> Bytes? {
    let contents = objects.filter(isAskedFor).flatMap(\.bytes)
    return contents.isEmpty ? nil : TLV(tag, contents).bytes
  }

  /// A search without a tag list asks for everything.
  private func isAskedFor(_ object: TLV) -> Bool {
    guard let tags else { return true }
    return tags.contains(object.tag)
  }
}

extension Session {
  /// The first page of `entries`, or the next page of the earlier listing if P2's low bit asks for that.
  func page(for command: CommandAPDU, entries: () throws -> [Bytes]) throws -> ResponseAPDU {
    let parameters = [command.p1, command.p2 | StatusOption.nextPage]
    var pending = listing
    listing = nil
    if command.p2 & StatusOption.nextPage == 0 {
      pending = Listing(parameters: parameters, entries: try entries()[...])
    }
    guard var current = pending, current.parameters == parameters else {
      throw Refusal(.wrongParameters, "No GET STATUS is waiting to be continued.")
    }
    guard !current.entries.isEmpty else { throw Refusal(.referencedDataNotFound) }
    defer { listing = current }
    return current.nextPage()
  }
}
