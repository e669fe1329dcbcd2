import Bundles
import ISO7816
import Support

/// The next steps after a failure in a credential session.
package enum CredentialRemedy: Remedy {
  case endMode
  case wireForAPDUs
  case wireForScript(BundleScript)
  case nameCredentialToEmulate
  case emulateFirst
  case emulateOrEndForTap
  case disarm(credential: String)
  case chooseDefault
  case list
  case chooseListed(examples: String)
  case provisionFirst
  case recoverOrDelete
  case runAgain(BundleScript)
  case runAgainAfterSuccess(BundleScript)
  case maintainWithKeys(credential: String)
  case emulateAgain
  case presentOne
  case leaveCredential
  case checkWithList
  case recoverUnfinishedWrite
  case recoverAfterRollback
  case checkContent
  case seePartialListing
  case deleteContent(AID)

  package var advice: String {
    switch self {
    case .endMode: "End wired mode or card emulation first."
    case .wireForAPDUs: "APDUs need `enterWiredMode(using:)` first."
    case .wireForScript(let script): "\(script.fileName) needs `enterWiredMode(using:)` first."
    case .nameCredentialToEmulate: "Use `performTransaction(using:options:)`, or enter wired mode first."
    case .emulateFirst: "Present a credential with `performTransaction(using:options:)` first."
    case .emulateOrEndForTap: "A tap needs card emulation, or management for a plain terminal."
    case .disarm(let name):
      "\(name) may be armed; presenting it and then `endCardEmulation()` takes that back."
    case .chooseDefault: "Choose one with `setDefaultCredential(_:)`."
    case .list: "See `listCredentials()`."
    case .chooseListed(let examples): "`listCredentials()` gives them, such as \(examples)."
    case .provisionFirst: "The card has none that can be selected; provision one first."
    case .recoverOrDelete: "Call `recover()`, or delete it."
    case .runAgain(let script): "Run \(script.fileName) again."
    case .runAgainAfterSuccess(let script):
      "\(script.fileName) itself had succeeded; run it again to be sure of the rest."
    case .maintainWithKeys(let name): "\(name) needs maintenance where its keys are."
    case .emulateAgain: "Present the credential again."
    case .presentOne: "Present one first."
    case .leaveCredential: "End wired mode, and enter it with the credential that the command is for."
    case .checkWithList: "Check it with `listCredentials()`."
    case .recoverUnfinishedWrite: "The write may be unfinished: `recover()` settles it."
    case .recoverAfterRollback: "Rolling back failed too, so call `recover()`:"
    case .checkContent: "Check the card's content with its issuer's tools."
    case .seePartialListing: "Make room in it by deleting what is not needed."
    case .deleteContent(let aid): "Delete \(aid) from the card first."
    }
  }
}
