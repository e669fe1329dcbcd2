import Cryptography
import GlobalPlatform
import ISO7816
import Support

extension CardAccess {
  /// Opens a secure channel to the selected application, or to the issuer domain if none is, and leaves it open.
  /// Failures count against the card as usual. `keys`, if given, are the only ones tried, and are not stored.
  package func authenticateToSelection(keys: KeySet?, options chosen: ChannelOptions) throws -> IdentifiedCard
  {
    let outer = options
    defer { options = outer }
    options.channel = chosen
    if let keys {
      // PUT KEY puts this name on record. A label that the keystore lacks is passed over later.
      let name = try keys == .test() ? KeyRing.testName : "keys-of-a-script"
      options.givenKeys = CandidateKeys(name: name, keys: keys)
      options.scp11 = nil
    }
    // The count of failures goes by the card's identity, which only the issuer domain gives.
    let selected = channel.selectedName
    var card = try identify()
    if let selected, selected != channel.selectedName {
      card = IdentifiedCard(
        domain: try SecurityDomain(on: channel, aid: AID(selected)), identity: card.identity)
    }
    card.options = options
    _ = try openSecureChannel(keysOf: card)
    return card
  }
}
