import GlobalPlatform
import Support

extension GlobalPlatformRemedy: CommandLineRemedy {
  var commandLineAdvice: String {
    switch self {
    case .checkDomain: "Check --sd."
    case .nameIssuerDomain:
      "Name it with --sd AID; a terminated card has none, and `raw` sends it plain APDUs."
    case .letCardChooseKeyVersion(let version):
      "It may have no key version \(version.hex); leave out --key-version."
    case .lookAtKeys:
      "The selected application may have no keys, or only SCP11; `gp info` shows a card's keys."
    case .askForNoLevel: "Leave out --level."
    case .dropResponseProtection: "If the applet does not protect its answers, use --level 03."
    case .trustPublicKey: "Give its public key itself to --trust."
    case .installFromLoadedFile:
      "If the file is on the card already, "
        + "`gp instantiate` installs from it and `gp install --replace` replaces it."
    case .loadInShortAPDUs: "Leave out --extended."
    case .loadInSmallerBlocks:
      "The block is too long for this card: lower --block-size, and leave out --extended."
    case .personalizeDirectly:
      "Where a card or an applet lacks this, --direct selects the applet and sends it the data itself."
    case .listDomains: "See `gp list`."
    case .listContent: "`gp list` shows what it holds."
    case .listStates: "`gp list` shows the present state."
    case .listContactlessApplications: "See `gp crs list`."
    case .addFirstKeys: "A domain with no keys yet needs --add."
    case .findOutWhichKeys: "Keep the old and the new keys, and run `gp list` to see which it holds."
    }
  }
}
