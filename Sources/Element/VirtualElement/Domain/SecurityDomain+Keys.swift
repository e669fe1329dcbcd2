import Cryptography
import ISO7816
import JavaCardVM
import Support

extension SecurityDomain {
  /// Bounds the key information template, which GET DATA returns whole.
  private static let keyLimit = 36
  /// In PUT KEY's P2, above the first key's identifier: the command has several keys.
  private static let multipleKeys: UInt8 = 0x80

  /// PUT KEY (GlobalPlatform 2.3.1, 11.8). Returns the version and the check values.
  func putKey(_ command: CommandAPDU) throws -> Bytes {
    let (version, keys) = try parse(command.data) { reader in
      let version = try reader.byte()
      var keys: [CardKey] = []
      repeat {
        keys.append(try readKey(&reader))
      } while command.p2 & Self.multipleKeys != 0 && !reader.isAtEnd
      return (version, keys)
    }
    try store(keys, as: version, by: command)
    let checkValues = try keys.compactMap(\.symmetric).flatMap { key in try key.checkValue() }
    return [version] + checkValues
  }

  /// Yubico's GENERATE KEY, which is PUT KEY with only a curve. Returns the public point.
  func generateKey(_ command: CommandAPDU) throws -> Bytes {
    guard let version = command.data.first else { throw Refusal(.wrongData) }
    let objects = try Bytes(command.data.dropFirst()).objects()
    let key = try PrivateKey(generating: curve(objects[tag: KeyType.curveReference]))
    try store([CardKey(key)], as: version, by: command)
    return TLV(KeyType.ecPublic, try key.publicKey.point()).bytes
  }

  /// DELETE [key] (11.2.2.3.2), by identifier, version or both.
  func deleteKeys(_ objects: [TLV]) throws {
    for object in objects {
      guard object.tag == KeyTag.identifier || object.tag == KeyTag.version, object.value.count == 1 else {
        throw Refusal(.wrongData)
      }
    }
    let identifier = objects[tag: KeyTag.identifier]?.first
    let version = objects[tag: KeyTag.version]?.first
    var sets = data.keySets
    for index in sets.indices where version == nil || sets[index].version == version {
      if let identifier {
        sets[index].keys[identifier] = nil
      } else {
        sets[index].keys = [:]
      }
    }
    guard sets != data.keySets else { throw Refusal(.referencedDataNotFound) }
    data.keySets = sets.filter { !$0.keys.isEmpty }
  }

  /// Adds the keys from the identifier in P2 on, or puts them in the place of those of the version in P1.
  private func store(_ keys: [CardKey], as version: UInt8, by command: CommandAPDU) throws {
    let replaced = command.p1
    let firstIdentifier = Int(command.p2 & ~Self.multipleKeys)
    guard replaced == 0 || KeySet.ordinaryVersions.contains(replaced) else {
      throw Refusal(.wrongParameters, "Factory keys go when a set is added, with P1=00.")
    }
    let lastIdentifier = firstIdentifier + keys.count - 1
    guard KeySet.ordinaryVersions.contains(version), lastIdentifier <= 0x7F else {
      throw Refusal(.wrongData)
    }
    var new = data
    let source = new.keySets.firstIndex { $0.version == replaced }
    if !new.keySets.contains(where: { $0.version == version }) {
      var position = new.keySets.count
      if let source { position = source + 1 }
      new.keySets.insert(KeySet(version: version, keys: [:]), at: position)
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
        if KeySet.channelKeyIdentifiers.contains(identifier) { set.counter = 0 }
      }
    }
    let isWhole = new.channelSet(version: version) != nil
    new.keySets.removeAll { set in set.keys.isEmpty || (isWhole && set.version == KeySet.factoryVersion) }
    guard new.keys.count <= Self.keyLimit else { throw Refusal(.notEnoughMemory) }
    data = new
    if isWhole { registry.update(aid) { $0.lifeCycle = Application.personalized } }
  }

  /// One key data field in the basic format (11.8.2.3.1).
  private func readKey(_ reader: inout ByteReader) throws -> CardKey {
    var parts: [TLV] = []
    while let type = reader.next, type >= KeyType.lowest {
      parts.append(TLV(UInt32(try reader.byte()), try reader.field()))
    }
    let check = try reader.lengthPrefixed()
    func component(_ type: UInt32) -> Bytes { parts[tag: type] ?? [] }
    let types = parts.map(\.tag).sorted()
    if types == [KeyType.des] || types == [KeyType.aes] {
      let key = try SymmetricKey(types == [KeyType.aes] ? .aes : .des, decrypt(parts[0].value))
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
    case [KeyType.rsaExponent, KeyType.rsaModulus]:
      let key = try PublicKey(
        modulus: component(KeyType.rsaModulus), exponent: component(KeyType.rsaExponent))
      guard (1024...4096).contains(key.bits) else {
        throw Refusal(.wrongData, "An RSA key has 1,024 to 4,096 bits.")
      }
      return try CardKey(key)
    case [KeyType.ecPublic, KeyType.curveReference]:
      let key = try PublicKey(point: component(KeyType.ecPublic))
      guard try key.curve == curve(component(KeyType.curveReference)) else {
        throw Refusal(.wrongData, "The point is on another curve.")
      }
      return try CardKey(key)
    case [KeyType.ecPrivate, KeyType.curveReference]:
      let curve = try curve(component(KeyType.curveReference))
      let scalar = try decrypt(component(KeyType.ecPrivate))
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
    let startsWithLength = component.count % size == 1
    let length = startsWithLength ? Int(component[0]) : component.count
    let block = startsWithLength ? Bytes(component.dropFirst()) : component
    let paddedLength = (length + size - 1) / size * size
    guard length > 0, block.count == paddedLength else {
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
