import ISO7816
import JavaCardVM
import Support

/// A run of STORE DATA commands.
struct PendingStore {
  /// The application that INSTALL [for personalization] named.
  var target: AID?
  var nextBlock: UInt8 = 0
  /// SCP11's data so far, which may be cut anywhere.
  var gathered = Bytes()
}

extension SecurityDomain {
  private static let gatherLimit = 8192
  /// In STORE DATA's P1.
  private static let lastStoreBlock: UInt8 = 0x80
  private static let encryptionBits: UInt8 = 0x60
  /// The identifier of the data grouping that holds BER-TLV objects.
  private static let objectGrouping: Bytes = [0x00, 0x70]

  /// STORE DATA (GlobalPlatform 2.3.1, 11.11), for the domain itself or for one of its applications.
  func storeData(_ command: CommandAPDU) throws -> ResponseAPDU {
    var run = session.storing
    let isLast = command.p1 & Self.lastStoreBlock != 0
    session.storing = PendingStore(target: isLast ? nil : run.target)
    guard command.p2 == run.nextBlock else {
      throw Refusal(.wrongParameters, "Block \(run.nextBlock) was expected.")
    }
    guard let target = registry.entry((run.target ?? aid).bytes) else {
      throw Refusal(.referencedDataNotFound)
    }
    let firstByte = run.gathered.first ?? command.data.first
    let isForSCP11 = firstByte == UInt8(SCP11Tag.controlReference)
    var response = ResponseAPDU(status: .success)
    if !target.isDomain {
      response = try card.machine.personalize(target.aid, with: command, on: card.channel(of: session))
    } else if command.p1 & Self.encryptionBits != 0 {
      throw Refusal(.wrongParameters, "A domain takes no encrypted data.")
    } else if isForSCP11 {
      run.gathered += command.data
      guard run.gathered.count <= Self.gatherLimit else { throw Refusal(.notEnoughMemory) }
      if isLast { try registry[domain: target.aid].storeKeyDetails(run.gathered.objects()) }
    } else {
      try storeObjects(command.data, in: target)
    }
    run.nextBlock &+= 1
    if !isLast, response.status.isNoError { session.storing = run }
    return response
  }

  /// Stores all of a block's data objects, or none (11.11.2.3).
  private func storeObjects(_ block: Bytes, in target: Application) throws {
    // The two CPLC groupings read as BER-TLV objects as they stand.
    var data = block
    if block.starts(with: Self.objectGrouping) {
      data = try parse(Bytes(block.dropFirst(2))) { reader in try reader.lengthPrefixed() }
    }
    var objects = try data.objects()
    var newAID: AID?
    if target.isIssuerDomain, let name = objects[tag: DataTag.issuerAID] {
      newAID = try freeIssuerAID(name)
      objects.removeAll { $0.tag == DataTag.issuerAID }
    }
    try registry[domain: target.aid].store(objects)
    if let newAID { card.renameIssuer(to: newAID) }
  }

  private func freeIssuerAID(_ name: Bytes) throws -> AID {
    guard let new = try? AID(name) else { throw Refusal(.wrongData, "An AID has 5 to 16 bytes.") }
    guard new == registry.issuer || !isInUse(new) else {
      throw Refusal(.conditionsNotSatisfied, "The AID is in use.")
    }
    return new
  }
}

extension DomainData {
  fileprivate mutating func store(_ given: [TLV]) throws {
    var new = objects
    for object in given {
      switch (object.tag, object.value.count, new[DataTag.cplc]) {
      case (DataTag.issuerNumber, 1...16, _), (DataTag.cardNumber, 1...16, _),
        (DataTag.diversificationData, 10, _),
        (DataTag.managerURL, 1...200, _):
        new[object.tag] = object.value
      case (DataTag.cplcPersonalization, 8, let cplc?), (DataTag.cplcPrePersonalization, 8, let cplc?):
        let start = object.tag == DataTag.cplcPrePersonalization ? 26 : 34
        new[DataTag.cplc] = cplc.prefix(start) + object.value + cplc.dropFirst(start + 8)
      default: throw Refusal(.wrongData, "The domain keeps no such data object, or not of that length.")
      }
    }
    objects = new
  }

  /// A key's certificate store, allowlist or CA identifier (Amendment F 1.4, table 7-1).
  fileprivate mutating func storeKeyDetails(_ objects: [TLV]) throws {
    let template = try objects[tag: SCP11Tag.controlReference]?.objects() ?? []
    let slot = try KeySlot(template[tag: SCP11Tag.keyReference])
    guard var key = self[slot] else {
      throw Refusal(.referencedDataNotFound, "Put the key before its certificates.")
    }
    switch (objects.map(\.tag), key.kind) {
    case ([SCP11Tag.controlReference, DataTag.certificateStore], .ecPrivate):
      _ = try objects[1].value.objects()
      key.certificates = objects[1].value
    case ([SCP11Tag.controlReference, SCP11Tag.allowlist], .ecPublic):
      let serials = try objects[1].value.objects()
      guard serials.allSatisfy({ $0.tag == SCP11Tag.serialNumber }) else { throw Refusal(.wrongData) }
      key.allowlist = objects[1].value
    case ([SCP11Tag.controlReference], .ecPublic), ([SCP11Tag.controlReference], .ecPrivate):
      guard let authority = template[tag: SCP11Tag.authority], (1...64).contains(authority.count) else {
        throw Refusal(.wrongData)
      }
      key.authority = authority
    default:
      throw Refusal(.wrongData, "A private key takes a certificate store, and a CA's key an allowlist.")
    }
    updateSet(slot.version) { $0.keys[slot.identifier] = key }
  }
}

extension KeySlot {
  /// From the value of tag 83.
  init(_ reference: Bytes?) throws {
    guard let reference, reference.count == 2 else {
      throw Refusal(.wrongData, "Tag 83 must give a key's identifier and version.")
    }
    self.init(identifier: reference[0], version: reference[1])
  }
}
