import ISO7816
import JavaCardVM
import Support

extension SecurityDomain {
  /// GET DATA (GlobalPlatform 2.3.1, 11.3). The interindustry class gets the value without its tag.
  func getData(_ command: CommandAPDU) throws -> Bytes {
    let tag = command.requestedTag
    let value: Bytes?
    if tag == DataTag.certificateStore {
      value = try certificateStore(command.data)
    } else {
      value = dataObject(tag)
    }
    guard let value else { throw Refusal(.referencedDataNotFound) }
    return command.hasProprietaryClass ? TLV(tag, value).bytes : value
  }

  private func dataObject(_ tag: UInt32) -> Bytes? {
    switch tag {
    case DataTag.recognitionData: return recognitionData
    case DataTag.capabilities: return entry.isIssuerDomain ? capabilities : nil
    case DataTag.keyInformation: return keyInformation
    case DataTag.sequenceCounter: return sequenceCounter
    case DataTag.confirmationCounter:
      guard entry.privileges.contains(.receiptGeneration) else { return nil }
      return data.objects[tag] ?? [0, 0]
    case DataTag.cplc: return registry[domain: registry.issuer].objects[tag]
    case DataTag.extendedResources: return extendedResources
    case DataTag.hostAuthorities: return authorities(ofKeys: .ecPublic)
    case DataTag.domainAuthorities: return authorities(ofKeys: .ecPrivate)
    default: return data.objects[tag]
    }
  }

  private var keyInformation: Bytes {
    data.keys.flatMap { slot, key in TLV(KeyTag.information, slot.bytes + (key.information ?? [])).bytes }
  }

  private var sequenceCounter: Bytes? {
    let (set, scp) = defaultChannel
    switch scp {
    case .scp01: return nil
    case .scp02: return set?.counter.bigEndianBytes(2)
    case .scp03:
      // With a random card challenge, SCP03 has no sequence counter.
      guard registry.hardware.channelOptions.contains(.pseudoRandom) else { return nil }
      return set?.counter.bigEndianBytes(3)
    }
  }

  private var extendedResources: Bytes {
    let free = card.machine.availableMemory
    return [
      TLV(ResourceTag.applicationCount, registry.applications.count.bigEndianBytes(2)),
      TLV(ResourceTag.freePersistentMemory, free.persistent.bigEndianBytes(4)),
      TLV(ResourceTag.freeTransientMemory, free.transient.bigEndianBytes(4)),
    ].flatMap(\.bytes)
  }

  /// Amendment F, 7.4: the public keys are those of the hosts' CAs, and the private ones the domain's own.
  private func authorities(ofKeys kind: CardKey.Kind) -> Bytes? {
    let keys = data.keys.filter { _, key in key.kind == kind && !key.authority.isEmpty }
    guard !keys.isEmpty else { return nil }
    return keys.flatMap { slot, key in
      TLV(SCP11Tag.authority, key.authority).bytes + TLV(SCP11Tag.keyReference, slot.bytes).bytes
    }
  }

  /// Amendment F, 7.2.
  private func certificateStore(_ request: Bytes) throws -> Bytes? {
    let template = try request.objects()[tag: SCP11Tag.controlReference]?.objects() ?? []
    let key: CardKey?
    if let authority = template[tag: SCP11Tag.authority] {
      key = data.keys.map(\.key).first { key in key.kind == .ecPrivate && key.authority == authority }
    } else {
      key = data[try KeySlot(template[tag: SCP11Tag.keyReference])]
    }
    guard let key, !key.certificates.isEmpty else { return nil }
    return key.certificates
  }

  /// What INITIALIZE UPDATE for version 0 would use.
  private var defaultChannel: (set: KeySet?, scp: VirtualCard.Profile.SecureChannel) {
    let set = registry[domain: registry.keyHolder(for: aid).aid].channelSet()
    guard let keys = set?.channelKeys else { return (set, registry.hardware.secureChannel) }
    return (set, registry.hardware.channel(for: keys.enc.algorithm))
  }

  /// The protocols that the card announces, the default one first.
  var announcedChannels: [VirtualCard.Profile.SecureChannel] {
    let first = defaultChannel.scp
    return [first, registry.hardware.channel(for: first == .scp03 ? .des : .aes)]
  }

  /// The protocol's "i" parameter on this card.
  func option(of scp: VirtualCard.Profile.SecureChannel) -> UInt8 {
    switch scp {
    case .scp01: SCP01.option
    case .scp02: SCP02.option(registry.hardware.channelOptions)
    case .scp03: SCP03.option(registry.hardware.channelOptions)
    }
  }

  /// Table H-1: GlobalPlatform 2.3, identified by IIN and CIN, and the secure channel.
  private var recognitionData: Bytes {
    func identifier(_ arcs: UInt8...) -> Bytes {
      let globalPlatform: Bytes = [0x2A, 0x86, 0x48, 0x86, 0xFC, 0x6B]
      return TLV(RecognitionTag.objectIdentifier, globalPlatform + arcs).bytes
    }
    let scp = defaultChannel.scp
    let parts = [
      TLV(RecognitionTag.managementVersion, identifier(2, 2, 3)),
      TLV(RecognitionTag.identificationScheme, identifier(3)),
      TLV(RecognitionTag.secureChannel, identifier(4, scp.rawValue, option(of: scp))),
    ]
    return TLV(RecognitionTag.template, identifier(1) + parts.flatMap(\.bytes)).bytes
  }

  /// Tables H-5 to H-10: the default protocol and the other, the privileges, SHA-1 to SHA-512, the schemes of
  /// tokens, receipts and DAPs, and the curves.
  private var capabilities: Bytes {
    let everyAESKeyLength: UInt8 = 0x07
    let channels = announcedChannels.map { scp in
      var parts = [
        TLV(CapabilityTag.scpType, [scp.rawValue]), TLV(CapabilityTag.scpOptions, [option(of: scp)]),
      ]
      if scp == .scp03 { parts.append(TLV(CapabilityTag.scpKeyLengths, [everyAESKeyLength])) }
      return TLV(CapabilityTag.secureChannel, parts.flatMap(\.bytes))
    }
    let rest = [
      TLV(CapabilityTag.domainPrivileges, Privileges.all.bytes),
      TLV(CapabilityTag.applicationPrivileges, Privileges.forApplets.bytes),
      TLV(CapabilityTag.loadFileHashes, [1, 2, 3, 4]),
      TLV(CapabilityTag.tokenSchemes, [0xFF, 0x02]),
      TLV(CapabilityTag.receiptSchemes, [0x3C]),
      TLV(CapabilityTag.dapSchemes, [0xFF, 0x02]),
      TLV(CapabilityTag.curves, [0, 1, 2]),
    ]
    return (channels + rest).flatMap(\.bytes)
  }
}
