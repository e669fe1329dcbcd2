import Cryptography
import Database
import ISO7816
import JavaCardVM
import Support

// The tables that hold the registry.
extension CardStore {
  func readRegistry() throws -> Registry {
    var settings: [String: Int] = [:]
    for row in try database.run("SELECT name, value FROM settings") {
      settings[try row.text(0)] = try row.integer(1)
    }
    func setting(_ name: String, _ range: ClosedRange<Int>) throws -> Int {
      guard let value = settings[name], range.contains(value) else { throw damaged }
      return value
    }
    guard
      let secureChannel = VirtualCard.Profile.SecureChannel(
        rawValue: UInt8(try setting("secure_channel", 1...3))),
      let platform = Platform(rawValue: try setting("platform", 0...0xFF))
    else { throw damaged }
    let hardware = Registry.Hardware(
      secureChannel: secureChannel,
      channelOptions: ChannelOptions(rawValue: try setting("channel_options", 0...7)),
      platform: platform,
      transmissionProtocol: try setting("protocol", 0...1) == 0 ? .t0 : .t1,
      hasContactlessRegistry: try setting("contactless_registry", 0...1) == 1,
      memory: MemorySize(
        persistent: try setting("persistent_memory", VirtualCard.Profile.memoryRange),
        transient: try setting("transient_memory", VirtualCard.Profile.memoryRange)))
    guard let lifeCycle = CardLifeCycle(rawValue: UInt8(try setting("life_cycle", 0...0xFF))) else {
      throw damaged
    }
    var registry = Registry(
      hardware: hardware, lifeCycle: lifeCycle,
      updateCounter: UInt16(try setting("update_counter", 0...0xFFFF)))
    for row in try database.run("SELECT tag, value FROM data_objects") {
      registry.dataObjects[try row.number(0)] = try row.blob(1)
    }
    registry.keySets = try readKeySets(registry.keyAlgorithm)
    registry.applications = try database.run(
      "SELECT aid, load_file, life_cycle, privileges, interfaces, activated, update_counter FROM applications "
        + "ORDER BY position"
    ).map { row in
      try Application(
        aid: row.aid(0), loadFile: row.aid(1), lifeCycle: row.number(2),
        privileges: Privileges(rawValue: row.number(3)),
        interfaces: row.number(4), isActivated: row.integer(5) != 0, updateCounter: row.number(6))
    }
    return registry
  }

  /// Writes the rows in which `new` differs from `old`.
  func write(_ new: Registry, over old: Registry?) throws {
    let oldSettings = old.map(settings) ?? [:]
    for (name, value) in settings(of: new) where oldSettings[name] != value {
      try database.run("INSERT OR REPLACE INTO settings VALUES (?, ?)", .text(name), .integer(value))
    }
    for (tag, value) in new.dataObjects where old?.dataObjects[tag] != value {
      try database.run("INSERT OR REPLACE INTO data_objects VALUES (?, ?)", .number(tag), .blob(value))
    }
    if new.keySets != old?.keySets { try write(new.keySets) }
    let oldEntries = old?.applications ?? []
    for entry in oldEntries where new.application(entry.aid.bytes) == nil {
      try database.run("DELETE FROM applications WHERE aid = ?", .blob(entry.aid.bytes))
    }
    for entry in new.applications where !oldEntries.contains(entry) {
      try database.run(
        "INSERT OR REPLACE INTO applications "
          + "VALUES ((SELECT position FROM applications WHERE aid = ?1), ?1, ?, ?, ?, ?, ?, ?)",
        .blob(entry.aid.bytes), .blob(entry.loadFile.bytes), .number(entry.lifeCycle),
        .integer(entry.privileges.rawValue), .number(entry.interfaces), .integer(entry.isActivated ? 1 : 0),
        .number(entry.updateCounter))
    }
  }

  private func settings(of registry: Registry) -> [String: Int] {
    let hardware = registry.hardware
    return [
      "secure_channel": Int(hardware.secureChannel.rawValue),
      "channel_options": hardware.channelOptions.rawValue,
      "platform": hardware.platform.rawValue,
      "protocol": hardware.transmissionProtocol == .t0 ? 0 : 1,
      "contactless_registry": hardware.hasContactlessRegistry ? 1 : 0,
      "persistent_memory": hardware.memory.persistent, "transient_memory": hardware.memory.transient,
      "life_cycle": Int(registry.lifeCycle.rawValue), "update_counter": Int(registry.updateCounter),
    ]
  }

  private func readKeySets(_ algorithm: SymmetricKey.Algorithm) throws -> [KeySet] {
    let keys = try database.run("SELECT version, identifier, type, material FROM keys")
    return try database.run("SELECT version, counter FROM key_sets ORDER BY position").map { row in
      var set = KeySet(version: try row.number(0), keys: [:], counter: try row.number(1))
      for key in keys where try key.number(0) == set.version {
        guard try key.number(2) == algorithm.keyType,
          let value = try? SymmetricKey(algorithm, Secret(key.blob(3)))
        else {
          throw damaged
        }
        set.keys[try key.number(1)] = value
      }
      return set
    }
  }

  private func write(_ sets: [KeySet]) throws {
    try database.run("DELETE FROM key_sets")
    try database.run("DELETE FROM keys")
    for (position, set) in sets.enumerated() {
      try database.run(
        "INSERT INTO key_sets VALUES (?, ?, ?)", .integer(position), .number(set.version),
        .number(set.counter))
      for (identifier, key) in set.keys {
        _ = try key.material.withBytes { material in
          try database.run(
            "INSERT INTO keys VALUES (?, ?, ?, ?)", .number(set.version), .number(identifier),
            .number(key.algorithm.keyType), .blob(material))
        }
      }
    }
  }
}

extension Row {
  fileprivate func number<Number: FixedWidthInteger>(_ column: Int) throws -> Number {
    guard let number = Number(exactly: try integer(column)) else { throw damaged }
    return number
  }

  fileprivate func aid(_ column: Int) throws -> AID {
    guard let aid = try? AID(blob(column)) else { throw damaged }
    return aid
  }
}

extension SQLValue {
  fileprivate static func number(_ value: some FixedWidthInteger) -> SQLValue { .integer(Int(value)) }
}
