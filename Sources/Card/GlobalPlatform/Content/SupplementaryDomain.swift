import ISO7816
import Support

extension ContentRequest {
  /// Installs a supplementary domain from GlobalPlatform's own code for one, or from Visa's, which older cards have.
  package static func installDomain(
    _ instance: AID, privileges: Privileges, parameters: Bytes, loadFiles: RegistryListing? = nil
  ) -> ContentRequest {
    func loadFile(_ rid: UInt64) -> AID { AID(rid: rid, pix: Bytes("SP".utf8)) }
    let globalPlatformRID: UInt64 = 0xA0_0000_0151
    let visaRID: UInt64 = 0xA0_0000_0003
    var rid = globalPlatformRID
    if let loadFiles, !loadFiles.contains(loadFile(globalPlatformRID)), loadFiles.contains(loadFile(visaRID))
    {
      rid = visaRID
    }
    var request = install(
      instance, module: AID(rid: rid, pix: Bytes("SPA".utf8)), loadFile: loadFile(rid),
      privileges: privileges.union(.securityDomain), parameters: InstallParameters(application: parameters))
    request.advice =
      "The AID may be taken, or the card may have no supplementary domains or want other parameters."
    return request
  }
}

extension SecurityDomain {
  /// The request that installs a supplementary domain on this card, which has these load files.
  ///
  /// Without `parameters`, it speaks the open channel's protocol, and lets the issuer domain move applications
  /// in and out and delete them.
  package func installation(
    ofDomain instance: AID, loadFiles: RegistryListing, privileges: Privileges = [], parameters: Bytes?
  ) throws -> ContentRequest {
    try .installDomain(
      instance, privileges: privileges, parameters: parameters ?? usualDomainParameters(),
      loadFiles: loadFiles)
  }

  /// GlobalPlatform's UICC Configuration, table 6-1.
  private func usualDomainParameters() throws -> Bytes {
    let secureChannelTag: UInt32 = 0x81
    let permissionTags: [UInt32] = [0x82, 0x83, 0x87]
    let issuerDomainMay: Bytes = [0x20]
    var objects = permissionTags.map { TLV($0, issuerDomainMay) }
    if let handshake = channel.secureChannel?.symmetric?.handshake {
      objects.insert(TLV(secureChannelTag, [handshake.scp, try implementation(of: handshake)]), at: 0)
    }
    return objects.flatMap(\.bytes)
  }

  /// The `i` parameter of the protocol in use. Only SCP03 tells it in the handshake.
  private func implementation(of handshake: Handshake) throws -> UInt8 {
    if handshake.scp == 3 { return handshake.implementation }
    if let chosen = channel.options.implementation { return chosen }
    let usual = handshake.scp == 2 ? ImplementationOption.usualForSCP02 : ImplementationOption.usualForSCP01
    guard channel.link.revision > .first else { return usual }
    let announced = try announcedImplementations(of: handshake.scp)
    guard let first = announced.first, !announced.contains(usual) else { return usual }
    return first
  }

  private func announcedImplementations(of scp: UInt8) throws -> Bytes {
    func values(in bytes: Bytes?) -> Bytes {
      let offered = bytes.flatMap(RecognitionData.init)?.secureChannels ?? []
      return offered.filter { $0.scp == scp }.compactMap(\.implementation.first)
    }
    let inFCI = values(in: fci)
    if !inFCI.isEmpty { return inFCI }
    let recognized = values(in: try data(DataTag.recognitionData))
    if !recognized.isEmpty { return recognized }
    let supported = try data(DataTag.capabilities).map(CardCapabilities.init)?.secureChannels ?? []
    return supported.filter { $0.scp == scp }.flatMap(\.implementations)
  }
}
