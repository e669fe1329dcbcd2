import ISO7816
import Support

/// A selected security domain, through which a card's content is read and managed.
package struct SecurityDomain {
  package let channel: CardChannel
  package let aid: AID
  /// Its answer to SELECT.
  package let fci: Bytes
  /// Whether the card answered that it is locked.
  package let isCardLocked: Bool

  /// GlobalPlatform's AID for the issuer domain.
  package static let usualAID = AID(rid: 0xA0_0000_0151, pix: [0, 0, 0])
  /// Where vendors put the issuer domain: GlobalPlatform's AID, Visa's, and Gemalto's.
  private static let usualAIDs = [
    usualAID, AID(rid: 0xA0_0000_0003, pix: [0, 0, 0]),
    AID(rid: 0xA0_0000_0018, pix: [0x43, 0x4D, 0x00]),
  ]

  /// Selects the domain `aid`, or else finds the issuer domain. Throws `ineligible` if there is none.
  package init(on channel: CardChannel, aid wanted: AID? = nil) throws {
    self.channel = channel
    // An empty SELECT names the issuer domain on most cards, and a default applet or nothing on others.
    for candidate in wanted.map({ [$0] }) ?? [nil] + Self.usualAIDs {
      let response = try channel.select(candidate?.bytes ?? [])
      guard response.status == .success || response.status.value == 0x6283 else { continue }
      let announced = TLV.find(0x84, in: response.data).flatMap { try? AID($0) }
      guard let found = announced ?? candidate else { continue }
      // 9F65 is mandatory in a security domain's FCI (table 11-82) and has no place in an applet's.
      guard candidate != nil || Self.usualAIDs.contains(found) || TLV.find(0x9F65, in: response.data) != nil
      else { continue }
      (aid, fci) = (found, response.data)
      isCardLocked = response.status != .success
      return
    }
    throw SeshellError(
      .ineligible,
      wanted.map { "The card has no security domain \($0). Check --sd." }
        ?? "The card shows no GlobalPlatform issuer domain. Name it with --sd AID; a terminated card has none, and `raw` sends it plain APDUs."
    )
  }

  /// A data object's value without its tag, or `nil` if the card does not give it (11.3).
  package func data(_ tag: UInt16) throws -> Bytes? {
    let response = try channel.transmit(
      CommandAPDU(cla: 0x80, ins: 0xCA, p1: UInt8(tag >> 8), p2: UInt8(tag & 0xFF), expectedLength: 256))
    guard response.status == .success else { return nil }
    // Some cards leave the tag out.
    let object = TLV.parseLeading(response.data).objects.first
    return object?.tag == UInt32(tag) ? object?.value : response.data
  }
}
