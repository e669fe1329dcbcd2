import ISO7816
import Support

/// The next steps after a failure to reach or to change a card.
package enum ManagementRemedy: Remedy {
  case nameVersionInUse
  case forceAuthentication
  case useKeys(name: String, description: String)
  case importCardKeys
  case replaceTestKey
  case chooseNewVersion
  case putKeySetFirst
  case nameTrustAnchor
  case nameHostKey
  case trustPublicKey(notSecret: String)
  case checkTrustAnchor
  case checkReceiptKey
  case unlockCard
  case authenticateNowAndThen
  case lockFromAbove
  case listContent
  case cascade(users: String)
  case useOrDeleteLoadFile(AID)
  case chooseInstanceAID
  case signForDAP(domain: AID)
  case nameDAPDomain
  case checkTLV
  case loadLibrary(orDelete: AID)
  case markDataFormat
  /// It ends the question about locking a card, and so is no sentence of its own.
  case unlockLater

  package var advice: String {
    switch self {
    case .nameVersionInUse: "Name that version, or authenticate with the one that is to go."
    case .forceAuthentication: "Make sure of the keys, then set `ignoresFailedAuthentications`."
    case .useKeys(let name, let description): "Its answer fits \(description): set `cardKeys` to \(name)."
    case .importCardKeys: "Put the card's key set in the keystore, and set `cardKeys` to its label."
    case .replaceTestKey: "Give it keys of its own."
    case .chooseNewVersion: "Give it another version."
    case .putKeySetFirst: "Give the card a key set of its own first."
    case .nameTrustAnchor: "SCP11 needs something to trust: the card's public key, or its CA's certificate."
    case .nameHostKey: "SCP11a needs the host's EC key, which has a certificate."
    case .trustPublicKey(let label):
      "Only a public key or a certificate can be trusted, and \(label) is a secret key."
    case .checkTrustAnchor: "Check which key is trusted."
    case .checkReceiptKey: "Check the receipt key."
    case .unlockCard: "Its issuer can unlock it."
    case .authenticateNowAndThen: "If it counts those as attempts, `listCredentials()` clears them."
    case .lockFromAbove: "Use the domain above it, or lock the whole card."
    case .listContent: "Check the card's content."
    case .cascade(let users): "It is used by \(users); a cascade deletes a load file's applications too."
    case .useOrDeleteLoadFile(let file):
      "The load file \(file) is on the card: install from it, or delete it."
    case .chooseInstanceAID: "Choose another for the instance."
    case .signForDAP(let domain): "Sign it with a key that \(domain) verifies."
    case .nameDAPDomain: "Name the domain that does."
    case .checkTLV: "Check their tags and lengths."
    case .loadLibrary(let file):
      "Load that library first; or, if the card has it built in, delete \(file) with its applications "
        + "first."
    case .markDataFormat: "Some cards and applets need the data to be marked as DGI or as TLV."
    case .unlockLater: "it is set to SECURED again"
    }
  }
}
