import Bundles
import Credentials
import ISO7816

extension CredentialRemedy: CommandLineRemedy {
  var commandLineAdvice: String {
    switch self {
    case .endMode: "Use `end` first."
    case .wireForAPDUs: "APDUs need `wired CRED` or `raw` first."
    case .wireForScript(let script): "`\(script.rawValue)` needs `wired CRED` first, or --credential CRED."
    case .nameCredentialToEmulate: "Name the credential to emulate, or use `wired CRED` first."
    case .emulateFirst: "Use `emulate` first."
    case .emulateOrEndForTap: "`tap` needs `emulate`, or `end` for a plain terminal."
    case .disarm(let name): "\(name) may be armed; `emulate` and then `end` takes that back."
    case .chooseDefault: "Choose one with `default CRED`."
    case .list: "See `list`."
    case .chooseListed(let examples): "`list` shows them, such as \(examples)."
    case .provisionFirst: "The card has none that can be selected; see `list` and `provision`."
    case .recoverOrDelete: "Run `recover`, or delete it."
    case .runAgain(let script): "Run `\(script.rawValue)` again."
    case .runAgainAfterSuccess(let script):
      "\(script.fileName) itself had succeeded; run `\(script.rawValue)` again to be sure of the rest."
    case .maintainWithKeys(let name): "\(name) needs `maintain` where its keys are."
    case .emulateAgain: "Use `emulate` again."
    case .presentOne: "Present one with `emulate`."
    case .leaveCredential: "Use `end` and `raw` to go elsewhere."
    case .checkWithList: "Check it with `list`."
    case .recoverUnfinishedWrite: "The write may be unfinished: `recover` settles it."
    case .recoverAfterRollback: "Rolling back failed too, so run `recover`:"
    case .checkContent: "Check `gp list`."
    case .seePartialListing: "`gp list` shows the part that it gives."
    case .deleteContent(let aid): "Remove it with `gp delete \(aid)` first."
    }
  }
}
