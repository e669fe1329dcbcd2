import Cryptography
import ISO7816
import JavaCardVM
import Support

extension SecurityDomain {
  /// Bounds the key information template, which GET DATA returns whole.
  private static let keyLimit = 36

  /// PUT KEY (GlobalPlatform 2.3.1, 11.8). Returns the version and the check values.
  func putKey(_ command: CommandAPDU) throws -> Bytes {
    let (version, keys) = try parse(command.data) { reader in
      let version = try reader.byte()
      var keys: [CardKey] = []
      repeat { keys.append(try readKey(&reader)) } while command.p2 & 0x80 != 0 && !reader.isAtEnd
      return (version, keys)
    }
    try store(keys, as: version, by: command)
    return try [version] + keys.flatMap { try $0.symmetric?.checkValue() ?? [] }
  }

  /// Yubico's GENERATE KEY, which is PUT KEY with only a curve. Returns the public point.
  func generateKey(_ command: CommandAPDU) throws -> Bytes {
    guard let version = command.data.first else { throw Refusal(.wrongData) }
    let key = try PrivateKey(generating: curve(Bytes(command.data.dropFirst()).objects()[tag: 0xF0]))
    try store([CardKey(key)], as: version, by: command)
    return TLV(0xB0, try key.publicKey.point()).bytes
  }

  /// DELETE [key] (11.2.2.3.2), by identifier, version or both.
  func deleteKeys(_ objects: [TLV]) throws {
    guard objects.allSatisfy({ ($0.tag == 0xD0 || $0.tag == 0xD2) && $0.value.count == 1 }) else {
      throw Refusal(.wrongData)
    }
    let (identifier, version) = (objects[tag: 0xD0]?.first, objects[tag: 0xD2]?.first)
    var sets = data.keySets
    for index in sets.indices where version ?? sets[index].version == sets[index].version {
      sets[index].keys = sets[index].keys.filter { identifier ?? $0.key != $0.key }
    }
    guard sets != data.keySets else { throw Refusal(.referencedDataNotFound) }
    data.keySets = sets.filter { !$0.keys.isEmpty }
  }

  /// Adds the keys from the identifier in P2 on, or puts them in the place of those of the version in P1.
  private func store(_ keys: [CardKey], as version: UInt8, by command: CommandAPDU) throws {
    let (replaced, firstIdentifier) = (command.p1, Int(command.p2 & 0x7F))
    guard replaced <= 0x7F else {
      throw Refusal(.wrongParameters, "Factory keys go when a set is added, with P1=00.")
    }
    guard (1...0x7F).contains(version), firstIdentifier + keys.count <= 0x80 else {
      throw Refusal(.wrongData)
    }
    var new = data
    let source = new.keySets.firstIndex { $0.version == replaced }
    if !new.keySets.contains(where: { $0.version == version }) {
      new.keySets.insert(KeySet(version: version, keys: [:]), at: source.map { $0 + 1 } ?? new.keySets.count)
    }
    for (identifier, key) in zip(UInt8(firstIdentifier)..., keys) {
      if replaced != 0 {
        guard let source, let old = new.keySets[source].keys.removeValue(forKey: identifier) else {
          throw Refusal(.referencedDataNotFound)
        }
        guard old.information == key.information else {
          throw Refusal(.wrongData, "A key can be replaced only by one of its own type and length.")
        }
      }
      guard new[KeySlot(identifier: identifier, version: version)] == nil else {
        throw Refusal(.wrongData, "Key version \(version.hex) is in use.")
      }
      new.updateSet(version) { set in
        set.keys[identifier] = key
        if (1...3).contains(identifier) { set.counter = 0 }
      }
    }
    let isWhole = new.channelSet(version: version) != nil
    new.keySets.removeAll { $0.keys.isEmpty || (isWhole && $0.version == KeySet.factoryVersion) }
    guard new.keys.count <= Self.keyLimit else { throw Refusal(.notEnoughMemory) }
    data = new
    if isWhole { registry.update(aid) { $0.lifeCycle = Application.personalized } }
  }

  /// One key data field in the basic format (11.8.2.3.1).
  private func readKey(_ reader: inout ByteReader) throws -> CardKey {
    var parts: [TLV] = []
    while reader.next ?? 0 > 0x7F { parts.append(TLV(UInt32(try reader.byte()), try reader.field())) }
    let check = try reader.lengthPrefixed()
    let (types, first) = (parts.map(\.tag).sorted(), parts.min { $0.tag < $1.tag }?.value ?? [])
    if types == [0x80] || types == [0x88] {
      let key = try SymmetricKey(types == [0x88] ? .aes : .des, decrypt(first))
      guard key.algorithm == .aes || key.material.count == 16 else {
        throw Refusal(.wrongData, "A triple-DES key has 16 bytes here.")
      }
      guard check.count == 3 else { throw Refusal(.wrongData, "A key needs a check value of three bytes.") }
      guard constantTimeEqual(check, try key.checkValue()) else {
        throw Refusal(.securityNotSatisfied, "A key does not match its check value.")
      }
      return CardKey(key)
    }
    guard check.isEmpty else {
      throw Refusal(.wrongData, "Only a triple-DES or an AES key has a check value.")
    }
    switch types {
    case [0xA0, 0xA1]:
      let key = try PublicKey(modulus: parts[tag: 0xA1] ?? [], exponent: first)
      guard (1024...4096).contains(key.bits) else {
        throw Refusal(.wrongData, "An RSA key has 1,024 to 4,096 bits.")
      }
      return try CardKey(key)
    case [0xB0, 0xF0]:
      let key = try PublicKey(point: first)
      guard try key.curve == curve(parts[tag: 0xF0]) else {
        throw Refusal(.wrongData, "The point is on another curve.")
      }
      return try CardKey(key)
    case [0xB1, 0xF0]:
      let (curve, scalar) = try (curve(parts[tag: 0xF0]), decrypt(first))
      guard scalar.count == curve.size else {
        throw Refusal(.wrongData, "The private key is not as long as the curve's order.")
      }
      return try CardKey(PrivateKey(curve: curve, scalar: scalar))
    default: throw Refusal(.wrongData, "The card takes key types 80, 88, A1 with A0, and B0 or B1 with F0.")
    }
  }

  /// A block that is not a whole number of the DEK's cipher blocks starts with the key's length (11.8.2.3.3).
  private func decrypt(_ component: Bytes) throws -> Secret {
    let size = try session.secureChannel.dataBlockSize
    let length = component.count % size == 1 ? Int(component[0]) : component.count
    let block = Bytes(component.dropFirst(component.count % size == 1 ? 1 : 0))
    guard length > 0, block.count == (length + size - 1) / size * size else {
      throw Refusal(.wrongData, "A key has an impossible length.")
    }
    return Secret(wiping: try session.secureChannel.decrypt(block)).withBytes { Secret($0.prefix(length)) }
  }

  private func curve(_ reference: Bytes?) throws -> Curve {
    guard let reference, reference.count == 1, Int(reference[0]) < CardKey.curves.count else {
      throw Refusal(.wrongData, "The card's curves are 00 (P-256), 01 (P-384) and 02 (P-521).")
    }
    return CardKey.curves[Int(reference[0])]
  }
}
