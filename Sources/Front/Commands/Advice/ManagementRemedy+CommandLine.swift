import CardManagement
import ISO7816

extension ManagementRemedy: CommandLineRemedy {
  var commandLineAdvice: String {
    switch self {
    case .nameVersionInUse: "Change -keyver here or in `open_sc`."
    case .forceAuthentication: "Make sure of the keys, then add --force."
    case .useKeys(let name, let description): "Its answer fits \(description): use --keys \(name)."
    case .importCardKeys:
      "Import the card's with `key import LABEL --type scp`, and pass --keys LABEL; or, if it has "
        + "several sets, choose one with --key-version."
    case .replaceTestKey: "`gp put-keys` replaces it."
    case .chooseNewVersion: "Give it a --new-version."
    case .putKeySetFirst: "Run `gp put-keys` first, or add --force."
    case .nameTrustAnchor:
      "SCP11 needs --trust: the label of the card's public key, or of its CA's certificate."
    case .nameHostKey: "SCP11a needs --keys: the label of the host's EC key, which has a certificate."
    case .trustPublicKey(let label):
      "--trust takes a public key or a certificate, and \(label) is a secret key."
    case .checkTrustAnchor: "Check --trust."
    case .checkReceiptKey: "Check --receipt-key."
    case .unlockCard: "Its issuer's `gp life-cycle secured` unlocks it."
    case .authenticateNowAndThen: "If it counts those as attempts, run `gp list` now and then to clear them."
    case .lockFromAbove: "Use the domain above it, or `gp life-cycle`."
    case .listContent: "See `gp list`."
    case .cascade(let users): "It is used by \(users); --cascade deletes a load file's applications too."
    case .useOrDeleteLoadFile(let file):
      "The load file \(file) is on the card: see `gp list`, then `gp instantiate` or `gp delete`."
    case .chooseInstanceAID: "Choose another with --instance."
    case .signForDAP(let domain): "Add --dap-key, with --dap-domain \(domain)."
    case .nameDAPDomain: "Name the domain that does with --dap-domain."
    case .checkTLV: "Check them with `decode tlv`."
    case .loadLibrary(let file):
      "Load that library first; or, if the card has it built in, delete the old file with `gp delete "
        + "\(file) --cascade`."
    case .markDataFormat: "Some cards and applets need --format dgi or --format tlv."
    case .unlockLater: "`gp life-cycle secured`"
    }
  }
}
