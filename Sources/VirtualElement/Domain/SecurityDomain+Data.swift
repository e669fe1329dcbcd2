import ISO7816
import JavaCardVM
import Support

extension SecurityDomain {
  /// GET DATA (GlobalPlatform 2.3.1, 11.3). The interindustry class gets the value without its tag.
  func getData(_ command: CommandAPDU) throws -> Bytes {
    let tag = UInt32(command.p1) << 8 | UInt32(command.p2)
    guard let value = try tag == 0xBF21 ? certificateStore(command.data) : dataObject(tag) else {
      throw Refusal(.referencedDataNotFound)
    }
    return command.cla & 0x80 != 0 ? TLV(tag, value).bytes : value
  }

  private func dataObject(_ tag: UInt32) -> Bytes? {
    switch tag {
    case 0x66: return recognitionData
    case 0x67: return entry.isIssuerDomain ? capabilities : nil
    case 0xE0: return data.keys.flatMap { TLV(0xC0, $0.slot.bytes + ($0.key.information ?? [])).bytes }
    case 0xC1:
      // With a random card challenge, SCP03 has no sequence counter.
      let (set, scp) = defaultChannel
      guard scp == .scp02 || (scp == .scp03 && registry.hardware.channelOptions.contains(.pseudoRandom))
      else { return nil }
      return set?.counter.bigEndianBytes(scp == .scp02 ? 2 : 3)
    case DataTag.confirmationCounter:
      return entry.privileges.contains(.receiptGeneration) ? data.objects[tag] ?? [0, 0] : nil
    case DataTag.cplc: return registry[domain: registry.issuer].objects[tag]
    case 0xFF21:
      let free = card.machine.availableMemory
      return [
        TLV(0x81, registry.applications.count.bigEndianBytes(2)),
        TLV(0x82, free.persistent.bigEndianBytes(4)),
        TLV(0x83, free.transient.bigEndianBytes(4)),
      ].flatMap(\.bytes)
    case 0xFF33, 0xFF34:
      // Amendment F, 7.4: the CAs of hosts, or those of the domain's own keys.
      let keys = data.keys.filter {
        !$0.key.authority.isEmpty && $0.key.kind == (tag == 0xFF33 ? .ecPublic : .ecPrivate)
      }
      return keys.isEmpty
        ? nil : keys.flatMap { TLV(0x42, $0.key.authority).bytes + TLV(0x83, $0.slot.bytes).bytes }
    default: return data.objects[tag]
    }
  }

  /// Amendment F, 7.2.
  private func certificateStore(_ request: Bytes) throws -> Bytes? {
    let template = try request.objects()[tag: 0xA6]?.objects() ?? []
    let key =
      if let authority = template[tag: 0x42] {
        data.keys.first { $0.key.kind == .ecPrivate && $0.key.authority == authority }?.key
      } else { data[try KeySlot(template[tag: 0x83])] }
    return key?.certificates.isEmpty == false ? key?.certificates : nil
  }

  /// What INITIALIZE UPDATE for version 0 would use.
  private var defaultChannel: (set: KeySet?, scp: VirtualCard.Profile.SecureChannel) {
    let set = registry[domain: registry.keyHolder(for: aid).aid].channelSet()
    return (
      set,
      set?.channelKeys.map { registry.hardware.channel(for: $0.enc.algorithm) }
        ?? registry.hardware.secureChannel
    )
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
      TLV(0x06, [0x2A, 0x86, 0x48, 0x86, 0xFC, 0x6B] + arcs).bytes
    }
    let scp = defaultChannel.scp
    let parts = [
      TLV(0x60, identifier(2, 2, 3)), TLV(0x63, identifier(3)),
      TLV(0x64, identifier(4, scp.rawValue, option(of: scp))),
    ]
    return TLV(0x73, identifier(1) + parts.flatMap(\.bytes)).bytes
  }

  /// Tables H-5 to H-10: the default protocol and the other, the privileges, SHA-1 to SHA-512, the schemes of
  /// tokens, receipts and DAPs, and the curves.
  private var capabilities: Bytes {
    let channels = announcedChannels.map { scp in
      let parts =
        [TLV(0x80, [scp.rawValue]), TLV(0x81, [option(of: scp)])] + (scp == .scp03 ? [TLV(0x82, [0x07])] : [])
      return TLV(0xA0, parts.flatMap(\.bytes))
    }
    let rest = [
      TLV(0x81, Privileges.all.bytes), TLV(0x82, Privileges.forApplets.bytes), TLV(0x83, [1, 2, 3, 4]),
      TLV(0x85, [0xFF, 0x02]), TLV(0x86, [0x3C]), TLV(0x87, [0xFF, 0x02]), TLV(0x88, [0, 1, 2]),
    ]
    return (channels + rest).flatMap(\.bytes)
  }
}
