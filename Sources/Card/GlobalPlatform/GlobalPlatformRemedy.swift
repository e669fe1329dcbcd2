import Support

/// What to do about a GlobalPlatform command that failed, or cannot be sent.
package enum GlobalPlatformRemedy: Remedy {
  case checkDomain
  case nameIssuerDomain
  case letCardChooseKeyVersion(insteadOf: UInt8)
  case lookAtKeys
  case askForNoLevel
  case dropResponseProtection
  case trustPublicKey
  case installFromLoadedFile
  case loadInShortAPDUs
  case loadInSmallerBlocks
  case personalizeDirectly
  case listDomains
  case listContent
  case listStates
  case listContactlessApplications
  case addFirstKeys
  case findOutWhichKeys

  package var advice: String {
    switch self {
    case .checkDomain: "Check the domain's AID."
    case .nameIssuerDomain: "Its AID may be an unusual one; a terminated card has none."
    case .letCardChooseKeyVersion(let version):
      "It may have no key version \(version.hex); let the card choose one."
    case .lookAtKeys: "The selected application may have no keys, or only SCP11."
    case .askForNoLevel: "Ask for no other."
    case .dropResponseProtection: "If the applet does not protect its answers, use security level 03."
    case .trustPublicKey: "Trust its public key itself."
    case .installFromLoadedFile: "If the file is on the card already, install from that or delete it first."
    case .loadInShortAPDUs: "Load in short ones."
    case .loadInSmallerBlocks:
      "The block is too long for this card: load in smaller ones, and in short APDUs."
    case .personalizeDirectly:
      "Where a card or an applet lacks this, select the applet and send it the data itself."
    case .listDomains: "Check the domain's AID."
    case .listContent: "The card's registry shows what it holds."
    case .listStates: "The card's registry shows the present state."
    case .listContactlessApplications: "Check the card's contactless applications."
    case .addFirstKeys: "A domain with no keys yet needs them added, not replaced."
    case .findOutWhichKeys: "Keep the old and the new keys, and authenticate to see which it holds."
    }
  }
}
