import ISO7816
import Support

/// Finds a card's issuer domain, and leaves it selected.
///
/// A card hands a SELECT that matches nothing to its default applet, and some of those answer `9000` to
/// everything. So success alone proves nothing.
struct IssuerDomainSearch {
  /// Where vendors put the issuer domain: GlobalPlatform's AID, Visa's, Gemalto's, and the first two in the
  /// seven bytes of older cards.
  static let usualAIDs: [AID] = [
    SecurityDomain.usualAID,
    AID(rid: 0xA0_0000_0003, pix: [0, 0, 0]),
    AID(rid: 0xA0_0000_0018, pix: [0x43, 0x4D, 0x00]),
    AID(rid: 0xA0_0000_0151, pix: [0, 0]),
    AID(rid: 0xA0_0000_0003, pix: [0, 0]),
  ]
  /// JCOP's IDENTIFY, whose answer has the state of the fuse.
  private static let jcopIdentifyAID = AID(rid: 0xA0_0000_0167, pix: [0x41, 0x30, 0x00, 0xFF])
  private static let fuseOffset = 14

  let channel: CardChannel

  func run() throws -> SecurityDomain {
    let isFirstRevision = channel.link.revision == .first
    let named = isFirstRevision ? Array(Self.usualAIDs.prefix(3)) : Self.usualAIDs
    var unproven: [AID] = []
    // An empty SELECT names the issuer domain on most cards, and a default applet or nothing on others.
    for candidate in [nil] + named {
      guard let selected = try select(candidate) else { continue }
      if selected.hasDomainFCI || (isFirstRevision && candidate != nil) { return selected }
      // A card takes an AID for the start of a longer one too.
      if let candidate, selected.aid.bytes.starts(with: candidate.bytes), !unproven.contains(selected.aid) {
        unproven.append(selected.aid)
      }
    }
    for candidate in unproven {
      if let selected = try select(candidate), try actsAsDomain(selected) { return selected }
    }
    if !isFirstRevision, unproven.isEmpty, try isUnfusedJCOP() {
      throw SeshellError(
        .ineligible,
        "This is an unfused JCOP card, which has no issuer domain yet. "
          + "Its vendor must initialize it, with its transport key."
      )
    }
    throw SeshellError(.ineligible, "The card shows no GlobalPlatform issuer domain.")
      .advising(GlobalPlatformRemedy.nameIssuerDomain)
  }

  private func select(_ candidate: AID?) throws -> SecurityDomain? {
    SecurityDomain(on: channel, answer: try channel.select(candidate?.bytes ?? []), to: candidate)
  }

  private func actsAsDomain(_ selected: SecurityDomain) throws -> Bool {
    // Asked first, since some cards count an INITIALIZE UPDATE that nothing follows as an attempt.
    let keys = KeyInformation.all(in: try selected.data(DataTag.keyInformation) ?? [])
    if !keys.isEmpty { return true }
    do {
      _ = try Handshake(keyVersion: 0, randomness: channel.randomness, send: channel.send)
      return true
    } catch let error as SeshellError where error.code.category == .refusal {
      return false
    }
  }

  /// IDENTIFY ends in `6A82` even when it answers.
  private func isUnfusedJCOP() throws -> Bool {
    let answer = try channel.select(Self.jcopIdentifyAID.bytes)
    guard answer.data.count > Self.fuseOffset else {
      return answer.status.isSuccess && answer.selectedAID == nil
    }
    return answer.data[Self.fuseOffset] == 0x00 && answer.selectedAID == nil
  }
}
