import CardManagement
import FoundationEssentials
import GlobalPlatform
import ISO7816
import Support

extension CardAccess {
  func info(of card: IdentifiedCard) throws -> SecureElementInfo {
    // The Controlling Authority domain and its certificate store, as Amendment A names them.
    let authority = AID(rid: 0xA0_0000_0151, pix: Bytes("SPCASD".utf8) + [0])
    var certificate: Bytes?
    if try channel.select(authority.bytes).status.isSuccess {
      certificate = try SecurityDomain(on: channel, aid: authority).data(DataTag.certificateStore)
    }
    return SecureElementInfo(
      cardIdentifier: card.identity.text,
      hardwareReleaseVersionInfo: card.identity.cplc?.hardware ?? "unknown",
      secureElementPlatformSigningCertificate: certificate.map { Data($0) },
      issuerDomainAID: Data(card.domain.aid.bytes), answerToReset: Data(channel.link.transport.atr.bytes),
      hasContactlessRegistry: try ContactlessRegistry(on: channel) != nil)
  }
}
