import ISO7816
import Support

extension ContentRequest {
  /// Installs a supplementary domain from GlobalPlatform's own code for one, or from Visa's, which older cards have.
  package static func installDomain(
    _ instance: AID, privileges: Privileges, parameters: Bytes, loadFiles: RegistryListing? = nil
  ) -> ContentRequest {
    func loadFile(_ rid: UInt64) -> AID { AID(rid: rid, pix: [0x53, 0x50]) }
    let rid =
      [0xA0_0000_0151, 0xA0_0000_0003].first { loadFiles?.contains(loadFile($0)) == true } ?? 0xA0_0000_0151
    var request = install(
      instance, module: AID(rid: rid, pix: [0x53, 0x50, 0x41]), loadFile: loadFile(rid),
      privileges: privileges.union(.securityDomain), parameters: parameters)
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
  ) -> ContentRequest {
    let secure = channel.secureChannel?.symmetric.map(\.handshake).map { handshake in
      TLV(
        0x81,
        [
          handshake.scp,
          handshake.scp == 3
            ? handshake.implementation : channel.options.implementation ?? (handshake.scp == 2 ? 0x55 : 0x05),
        ])
    }
    let usual = (secure?.bytes ?? []) + [0x82, 0x83, 0x87].flatMap { TLV($0, [0x20]).bytes }
    return .installDomain(
      instance, privileges: privileges, parameters: parameters ?? usual, loadFiles: loadFiles)
  }
}
