import Cryptography
import ISO7816
import JavaCardVM
import Support

extension IssuerDomain {
  /// Bounds the key information template, which GET DATA returns whole.
  private static let keyLimit = 36

  /// PUT KEY (GlobalPlatform 2.3.1, 11.8). Returns the version and the check values.
  func putKey(_ command: CommandAPDU) throws -> Bytes {
    let (replaced, firstIdentifier) = (command.p1, Int(command.p2 & 0x7F))
    guard replaced <= 0x7F else { throw Refusal(.wrongParameters, "PUT KEY cannot be chained on this card.") }
    let (version, keys) = try parse(command.data) { reader in
      let version = try reader.byte()
      var keys: [SymmetricKey] = []
      repeat { keys.append(try readKey(&reader)) } while command.p2 & 0x80 != 0 && !reader.isAtEnd
      return (version, keys)
    }
    guard (1...0x7F).contains(version), firstIdentifier + keys.count <= 0x80 else {
      throw Refusal(.wrongData)
    }

    var sets = registry.keySets
    let source = sets.firstIndex { $0.version == replaced }
    if !sets.contains(where: { $0.version == version }) {
      sets.insert(KeySet(version: version, keys: [:]), at: source.map { $0 + 1 } ?? sets.count)
    }
    for (identifier, key) in zip(UInt8(firstIdentifier)..., keys) {
      if replaced != 0 {
        guard let source, let old = sets[source].keys.removeValue(forKey: identifier) else {
          throw Refusal(.referencedDataNotFound)
        }
        guard old.material.count == key.material.count else {
          throw Refusal(.wrongData, "A key can be replaced only by one of its own length.")
        }
      }
      for index in sets.indices where sets[index].version == version {
        guard sets[index].keys.updateValue(key, forKey: identifier) == nil else {
          throw Refusal(.wrongData, "Key version \(version.hex) is in use.")
        }
        sets[index].counter = 0
      }
    }
    if sets.contains(where: { $0.version == version && $0.channelKeys != nil }) {
      sets.removeAll { $0.version == KeySet.factoryVersion }
    }
    try adopt(sets)
    return try [version] + keys.flatMap { try $0.checkValue() }
  }

  /// DELETE [key] (11.2.2.3.2), by identifier, version or both.
  func deleteKeys(_ objects: [TLV]) throws {
    guard objects.allSatisfy({ ($0.tag == 0xD0 || $0.tag == 0xD2) && $0.value.count == 1 }) else {
      throw Refusal(.wrongData)
    }
    let (identifier, version) = (objects[tag: 0xD0]?.first, objects[tag: 0xD2]?.first)
    var sets = registry.keySets
    for index in sets.indices where version ?? sets[index].version == sets[index].version {
      sets[index].keys = sets[index].keys.filter { identifier ?? $0.key != $0.key }
    }
    guard sets != registry.keySets else { throw Refusal(.referencedDataNotFound) }
    try adopt(sets)
  }

  private func adopt(_ sets: [KeySet]) throws {
    guard sets.contains(where: { $0.channelKeys != nil }) else {
      throw Refusal(.conditionsNotSatisfied, "The card would be left without a whole key set.")
    }
    guard sets.reduce(0, { $0 + $1.keys.count }) <= Self.keyLimit else { throw Refusal(.notEnoughMemory) }
    registry.keySets = sets.filter { !$0.keys.isEmpty }
  }

  /// One key data field in the basic format (11.8.2.3.1).
  private func readKey(_ reader: inout ByteReader) throws -> SymmetricKey {
    let algorithm = registry.keyAlgorithm
    guard try reader.byte() == algorithm.keyType else {
      throw Refusal(.wrongData, "The card's secure channel takes only \(algorithm.rawValue) keys.")
    }
    var block = try reader.field()
    var length = block.count
    // A block that is not a whole number of cipher blocks starts with the key's length (11.8.2.3.3).
    if block.count % algorithm.blockSize == 1 { length = Int(block.removeFirst()) }
    guard (algorithm == .aes ? algorithm.keySizes : [16]).contains(length),
      block.count == length + length % algorithm.blockSize
    else { throw Refusal(.wrongData, "A key has an impossible length.") }
    let clear = Secret(wiping: try session.secureChannel.decrypt(block))
    let key = try SymmetricKey(algorithm, clear.withBytes { Secret($0.prefix(length)) })
    let check = try reader.lengthPrefixed()
    guard check.count == 3 else { throw Refusal(.wrongData, "A key needs a check value of three bytes.") }
    guard constantTimeEqual(check, try key.checkValue()) else {
      throw Refusal(.securityNotSatisfied, "A key does not match its check value.")
    }
    return key
  }
}

extension SymmetricKey.Algorithm {
  /// The key type, as table 11-16 codes it.
  var keyType: UInt8 { self == .aes ? 0x88 : 0x80 }
}
