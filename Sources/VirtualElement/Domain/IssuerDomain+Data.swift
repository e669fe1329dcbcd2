import ISO7816
import JavaCardVM
import Support

extension IssuerDomain {
  /// GET DATA (GlobalPlatform 2.3.1, 11.3). The interindustry class gets the value without its tag.
  func getData(_ command: CommandAPDU) throws -> Bytes {
    let tag = UInt32(command.p1) << 8 | UInt32(command.p2)
    guard let value = dataObject(tag) else { throw Refusal(.referencedDataNotFound) }
    return command.cla & 0x80 != 0 ? TLV(tag, value).bytes : value
  }

  /// STORE DATA (11.11), for the domain itself or for the applet that INSTALL [for personalization] named.
  func storeData(_ command: CommandAPDU) throws -> ResponseAPDU {
    let (expected, target) = (session.nextStoreBlock, session.personalizing)
    let isLast = command.p1 & 0x80 != 0
    session.nextStoreBlock = 0
    if isLast { session.personalizing = nil }
    guard command.p2 == expected else { throw Refusal(.wrongParameters, "Block \(expected) was expected.") }
    var response = ResponseAPDU(status: .success)
    if let target {
      response = try card.machine.personalize(target, with: command, on: card.channel(of: session))
    } else {
      try storeOwnData(command)
    }
    if !isLast, response.status.isCompleted { session.nextStoreBlock = expected &+ 1 }
    return response
  }

  private func storeOwnData(_ command: CommandAPDU) throws {
    guard command.p1 & 0x60 == 0 else {
      throw Refusal(.wrongParameters, "The domain takes no encrypted data.")
    }
    // Data grouping 0070 holds BER-TLV objects. The two CPLC groupings read as such objects as they stand.
    var data = command.data
    if data.starts(with: [0x00, 0x70]) {
      data = try parse(Bytes(data.dropFirst(2))) { try $0.lengthPrefixed() }
    }
    var objects = registry.dataObjects
    for object in try data.objects() {
      switch (object.tag, object.value.count) {
      case (DataTag.issuerNumber, 1...16), (DataTag.cardNumber, 1...16), (DataTag.diversificationData, 10),
        (DataTag.managerURL, 1...200):
        objects[object.tag] = object.value
      case (0x9F66, 8), (0x9F67, 8):
        let (cplc, start) = (objects[DataTag.cplc] ?? [], object.tag == 0x9F67 ? 26 : 34)
        objects[DataTag.cplc] = cplc.prefix(start) + object.value + cplc.dropFirst(start + 8)
      default: throw Refusal(.wrongData, "The domain keeps no such data object, or not of that length.")
      }
    }
    registry.dataObjects = objects
  }

  private func dataObject(_ tag: UInt32) -> Bytes? {
    let isSCP03 = registry.hardware.secureChannel == .scp03
    let (scp, options) = (registry.hardware.secureChannel.rawValue, registry.hardware.channelOptions)
    let option = isSCP03 ? SCP03.option(options) : scp == 2 ? SCP02.option(options) : SCP01.option
    switch tag {
    case 0x66:
      // Table H-1: GlobalPlatform 2.3, identified by IIN and CIN, and the secure channel.
      func identifier(_ arcs: UInt8...) -> Bytes {
        TLV(0x06, [0x2A, 0x86, 0x48, 0x86, 0xFC, 0x6B] + arcs).bytes
      }
      let parts = [
        TLV(0x60, identifier(2, 2, 3)), TLV(0x63, identifier(3)), TLV(0x64, identifier(4, scp, option)),
      ]
      return TLV(0x73, identifier(1) + parts.flatMap(\.bytes)).bytes
    case 0x67:
      // Table H-5: the secure channel, the privileges that an applet can have, and SHA-1 to SHA-512.
      let channel = [TLV(0x80, [scp]), TLV(0x81, [option])] + (isSCP03 ? [TLV(0x82, [0x07])] : [])
      return [
        TLV(0xA0, channel.flatMap(\.bytes)), TLV(0x82, Privileges.grantable.bytes), TLV(0x83, [1, 2, 3, 4]),
      ]
      .flatMap(\.bytes)
    case 0xE0:
      return registry.keySets.flatMap { set in
        set.keys.sorted { $0.key < $1.key }.flatMap { identifier, key in
          TLV(0xC0, [identifier, set.version, key.algorithm.keyType, UInt8(key.material.count)]).bytes
        }
      }
    // With a random card challenge, SCP03 has no sequence counter.
    case 0xC1:
      guard scp == 2 || (isSCP03 && options.contains(.pseudoRandom)) else { return nil }
      return registry.keySets.first?.counter.bigEndianBytes(Int(scp))
    case 0xFF21:
      let free = card.machine.availableMemory
      return [
        TLV(0x81, registry.applications.count.bigEndianBytes(2)),
        TLV(0x82, free.persistent.bigEndianBytes(4)),
        TLV(0x83, free.transient.bigEndianBytes(4)),
      ].flatMap(\.bytes)
    default: return registry.dataObjects[tag]
    }
  }
}
